#include "lead/render/diff.h"

#include <inttypes.h>

#include "base/text.h"
#include "git/git.h"
#include "lead/render/table.h"

DiffLineList diff_hunk_lines(const FileDiff *file, Arena *arena)
{
    DiffLineList lines = {0};
    TextList texts = git_lines(file->hunks ? file->hunks : "", arena);
    int64_t old_number = 0, new_number = 0;
    LIST_EACH (text, texts) {
        DiffLine *line = LIST_PUSH(arena, &lines);
        char mark = **text;
        *line = (DiffLine){.style = mark == '+'   ? STYLE_GOOD
                                    : mark == '-' ? STYLE_BAD
                                    : mark == '@' ? STYLE_ACTIVE
                                    : mark == ' ' ? STYLE_PLAIN
                                                  : STYLE_FAINT,
                           .text = *text};
        /* A hunk begins with "@@ -OLD,COUNT +NEW,COUNT @@". */
        if (mark == '@' && strchr(*text, '-') && strchr(*text, '+')) {
            old_number = (int)g_ascii_strtoll(strchr(*text, '-') + 1, NULL, 10);
            new_number = (int)g_ascii_strtoll(strchr(*text, '+') + 1, NULL, 10);
        }
        line->old_number = mark == ' ' || mark == '-' ? old_number++ : 0;
        line->new_number = mark == ' ' || mark == '+' ? new_number++ : 0;
    }
    if (file->cut)
        *LIST_PUSH(arena, &lines) =
            (DiffLine){.style = STYLE_WARNING, .text = "(The rest of this file's changes are not shown.)"};
    return lines;
}

bool diff_spans_tasks(const Diff *diff)
{
    return diff->files.len && diff->files.items[0].task != diff->files.items[diff->files.len - 1].task;
}

DiffLineList diff_lines(const Diff *diff, Arena *arena)
{
    DiffLineList lines = {0};
    LIST_EACH (file, diff->files) {
        if (diff_spans_tasks(diff) && file->task &&
            (file == diff->files.items || file[-1].task != file->task))
            *LIST_PUSH(arena, &lines) =
                (DiffLine){.style = STYLE_WARNING, .text = arena_printf(arena, "Task %" PRId64, file->task)};
        TextList header = git_lines(file->header ? file->header : "", arena);
        LIST_EACH (text, header)
            *LIST_PUSH(arena, &lines) = (DiffLine){.style = STYLE_STRONG, .text = *text};
        DiffLineList hunks = diff_hunk_lines(file, arena);
        LIST_EACH (line, hunks)
            *LIST_PUSH(arena, &lines) = *line;
    }
    return lines;
}

const char *diff_file_name(const FileDiff *file, Arena *arena)
{
    return file->old_path ? arena_printf(arena, "%s -> %s", file->old_path, file->path) : file->path;
}

const char *diff_summary(const Diff *diff, Arena *arena)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (file, diff->files)
        g_hash_table_add(paths, (void *)file->path);
    int64_t files = g_hash_table_size(paths) + diff->more_files;
    return files ? arena_printf(arena, "%" PRId64 " file%s changed, +%" PRId64 " -%" PRId64, files,
                                files == 1 ? "" : "s", diff->added, diff->removed)
                 : "no changes";
}

static void print_stat(const Screen *screen, const Diff *diff, Arena *arena)
{
    static const Column COLUMNS[] = {{.title = "TASK", .right = true, .optional = true},
                                     {.title = "CHANGE"},
                                     {.title = "ADDED", .right = true},
                                     {.title = "REMOVED", .right = true},
                                     {.title = "FILE", .elastic = true, .wraps = true},
                                     {0}};
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (file, diff->files) {
        table_id(table, diff_spans_tasks(diff) ? file->task : 0);
        table_cellf(table, STYLE_PLAIN, "%s%s", enum_name(&FILE_STATUS_TYPE, file->status),
                    file->binary ? ", binary" : "");
        table_cell(table, STYLE_GOOD, file->added ? arena_printf(arena, "+%" PRId64, file->added) : NULL);
        table_cell(table, STYLE_BAD, file->removed ? arena_printf(arena, "-%" PRId64, file->removed) : NULL);
        table_cell(table, STYLE_PLAIN, diff_file_name(file, arena));
    }
    table_print(table);
}

/* A line keeps its CR in a pipe or file, so that `git apply` can take the patch. */
static void print_line(const Screen *screen, const DiffLine *line)
{
    bool has_cr = g_str_has_suffix(line->text, "\r");
    g_autofree char *text = g_strndup(line->text, strlen(line->text) - has_cr);
    g_autofree char *escaped = text_for_terminal(text);
    screen_put(screen, line->style, escaped);
    fputs(has_cr && !screen->width ? "\r\n" : "\n", screen->out);
}

void diff_print(const Screen *screen, const Diff *diff, bool stat, Arena *arena)
{
    screen_say(screen, "%s (%s)", diff->title, diff_summary(diff, arena));
    LIST_EACH (note, diff->notes) {
        screen_put(screen, STYLE_WARNING, arena_take(arena, text_for_line(*note)));
        fputc('\n', screen->out);
    }
    if (diff->files.len)
        fputc('\n', screen->out);
    if (stat) {
        print_stat(screen, diff, arena);
        return;
    }
    DiffLineList lines = diff_lines(diff, arena);
    LIST_EACH (line, lines)
        print_line(screen, line);
}

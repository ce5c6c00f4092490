#include "lead/plans/aama_edit.h"

#include <string.h>

#include "base/text.h"
#include "lead/plans/phrases.h"

enum {
    MAX_ENTRY_BYTES = 1000,
};

typedef struct {
    size_t offset, size;
    const char *text;
} Splice;

static size_t end_of_line(const Markdown *markdown, int number)
{
    Span line = markdown_line(markdown, number);
    return (size_t)(line.data - markdown->text.data) + line.size;
}

/* Adds a missing field after the line `after`, in the style of the step's last field. */
static Splice add_field(const Markdown *markdown, const Step *step, int after, const char *name,
                        const char *value, Arena *arena)
{
    const Piece *last_field = NULL;
    for (size_t i = 0; i < STEP_FIELD_COUNT; i++)
        if (step->fields[i].pieces.len &&
            (!last_field || step->fields[i].pieces.items[0]->line > last_field->line))
            last_field = step->fields[i].pieces.items[0];
    Span line = last_field ? markdown_line(markdown, last_field->line) : (Span){"- ", strlen("- ")};
    size_t prefix_size =
        last_field ? (size_t)(markdown->text.data + last_field->offset - line.data) : line.size;
    const char *bold = last_field && g_str_has_prefix(last_field->text, "**") ? "**" : "";
    return (Splice){end_of_line(markdown, after), 0,
                    arena_printf(arena, "%s%.*s%s%s:%s %s", line_end_of(markdown->text), (int)prefix_size,
                                 line.data, bold, name, bold, value)};
}

/* Returns the line before the step's fields (with `is_before`), or else their last line. */
static int edge_of_fields(const Step *step, bool is_before)
{
    int line = 0;
    for (size_t i = 0; i < STEP_FIELD_COUNT; i++) {
        PieceList pieces = step->fields[i].pieces;
        if (pieces.len && is_before)
            line = MIN(line ? line : G_MAXINT, pieces.items[0]->line - 1);
        else if (pieces.len)
            line = MAX(line, pieces.items[pieces.len - 1]->last);
    }
    return line ? line : step->pieces.items[0]->last;
}

static Splice replace_value(const Markdown *markdown, size_t offset, size_t size, const char *value,
                            Arena *arena)
{
    bool needs_blank = !size && !g_ascii_isspace(markdown->text.data[offset - 1]);
    return (Splice){offset, size, arena_printf(arena, "%s%s", needs_blank ? " " : "", value)};
}

static Splice splice_status(const Markdown *markdown, const Step *step, StepStatus status, Arena *arena)
{
    const char *name = step_status_name(status);
    if (step->fields[STEP_STATUS].pieces.len)
        return replace_value(markdown, step->status_offset, step->status_size, name, arena);
    return add_field(markdown, step, edge_of_fields(step, true), "Status", name, arena);
}

static Splice splice_log(const Markdown *markdown, const Step *step, const char *entry, Arena *arena)
{
    const StepField *log = &step->fields[STEP_RESULT_LOG];
    if (!log->pieces.len)
        return add_field(markdown, step, edge_of_fields(step, false), "Result Log", entry, arena);
    if (!*log->value && log->pieces.len > 1 && log->pieces.items[1]->opens_item) {
        const Piece *item = log->pieces.items[1];
        Span line = markdown_line(markdown, item->line);
        return (Splice){end_of_line(markdown, log->pieces.items[log->pieces.len - 1]->last), 0,
                        arena_printf(arena, "%s%.*sThen: %s", line_end_of(markdown->text),
                                     (int)(markdown->text.data + item->offset - line.data), line.data,
                                     entry)};
    }
    if (log->pieces.len == 1 && phrase_is_nothing(log->value))
        return replace_value(markdown, log->offset, strlen(log->value), entry, arena);
    const Piece *last = log->pieces.items[0];
    for (size_t i = 1; i < log->pieces.len && log->pieces.items[i]->depth == last->depth; i++)
        last = log->pieces.items[i];
    return (Splice){last->offset + strlen(last->text), 0, arena_printf(arena, " Then: %s", entry)};
}

static bool has_only_intended_change(const Step *before, const Step *after, const Step *settled,
                                     StepStatus status)
{
    bool is_same = g_str_equal(before->number, after->number) && before->steps.len == after->steps.len &&
                   after->status == (before == settled ? status : before->status);
    for (size_t i = 0; is_same && i < before->steps.len; i++)
        is_same = has_only_intended_change(before->steps.items[i], after->steps.items[i], settled, status);
    return is_same;
}

/* Parses the revised text again, because in Markdown a new line can change the meaning of its neighbours. */
static bool revision_is_valid(const TasksFile *tasks, Span revised, const Step *step, StepStatus status,
                              const char *entry)
{
    g_autoptr(Arena) arena = arena_new();
    TasksFile after;
    bool is_same =
        aama_parse(tasks->markdown.file, (Bytes){revised.data, revised.size}, &after, arena, NULL) &&
        after.milestones.len == tasks->milestones.len;
    for (size_t i = 0; is_same && i < after.milestones.len; i++)
        is_same =
            has_only_intended_change(tasks->milestones.items[i], after.milestones.items[i], step, status);
    /* A comment that was left open would hide the entry, and each write-back would add it again. */
    return is_same && aama_is_settled(aama_find(&after, step->number, !step->milestone), status, entry);
}

Span aama_settle(const TasksFile *tasks, const Step *step, StepStatus status, const char *entry, Arena *arena)
{
    const Markdown *markdown = &tasks->markdown;
    Splice first = splice_status(markdown, step, status, arena);
    Splice second = entry ? splice_log(markdown, step, entry, arena) : (Splice){markdown->text.size, 0, ""};
    const Splice *splices[] = {&first, &second};
    g_autoptr(GString) text = g_string_new_len(markdown->text.data, (gssize)markdown->text.size);
    /* The later edit is made first, so that the earlier one's offset stays valid. */
    for (size_t i = 0, later = first.offset <= second.offset; i < G_N_ELEMENTS(splices); i++) {
        const Splice *splice = splices[later ^ i];
        g_string_erase(text, (gssize)splice->offset, (gssize)splice->size);
        g_string_insert(text, (gssize)splice->offset, splice->text);
    }
    Span revised = {arena_copy(arena, text->str, text->len), text->len};
    return revision_is_valid(tasks, revised, step, status, entry) ? revised : (Span){0};
}

bool aama_is_settled(const Step *step, StepStatus status, const char *entry)
{
    bool has_entry = !entry;
    LIST_EACH (piece, step->pieces)
        has_entry = has_entry || strstr((*piece)->text, entry);
    return has_entry && step->status == status;
}

Span log_append(Span text, const char *lines, bool is_block, Arena *arena)
{
    const char *end = line_end_of(text);
    g_autoptr(GString) added = g_string_new(lines);
    g_string_replace(added, "\n", end, 0);
    if (memmem(text.data, text.size, added->str, added->len))
        return text;
    g_autoptr(GString) whole = g_string_new_len(text.data, (gssize)text.size);
    size_t size = text.size;
    int trailing_line_ends = 0;
    for (; size && (text.data[size - 1] == '\n' || text.data[size - 1] == '\r'); size--)
        trailing_line_ends += text.data[size - 1] == *end;
    for (; size && trailing_line_ends < 1 + is_block; trailing_line_ends++)
        g_string_append(whole, end);
    g_string_append_printf(whole, "%s%s", added->str, end);
    return (Span){arena_copy(arena, whole->str, whole->len), whole->len};
}

const char *log_words(const char *text, Arena *arena)
{
    g_autofree char *line = g_strstrip(text_for_line(text ? text : "")),
                    *clipped = text_clip(line, MAX_ENTRY_BYTES);
    /* A tag such as <details> would hide the rest of the file from whoever views it. */
    g_autoptr(GRegex) tag = phrase_new("(`++)[^`]++\\1(?!`)(*SKIP)(*FAIL)|<(?=[a-z/?!])");
    g_autofree char *plain = g_regex_replace_literal(tag, clipped, -1, 0, "&lt;", 0, NULL);
    g_autoptr(GString) words = g_string_new(plain ? plain : clipped);
    g_string_replace(words, "<!--", "&lt;!--", 0);
    return arena_text(arena, words->str);
}

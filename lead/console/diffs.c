/* Shows the changes of the team, a member or a task on the whole screen. */
#include "lead/console/internal.h"
#include "lead/render/diff.h"

void diffs_open(Console *console, const char *member, int64_t task)
{
    if (!console->team)
        return;
    console_notify(console, STYLE_FAINT, "Reading the changes...");
    console_act(console, (Action){.job.diff = &(DiffTool){.member = member, .task = task}});
}

void diffs_show(Console *console, const char *json)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    Diff diff;
    if (!json_parse_record(&DIFF_TYPE, json, strcspn(json, "\n"), &diff, arena, &error)) {
        console_notify(console, STYLE_BAD, "%s", error->message);
        return;
    }
    document_clear(console->notice, false);
    Document *page = console_open_page(console, "Changes");
    document_add_field(page, "Changes", STYLE_STRONG, diff.title);
    document_add_field(page, "", STYLE_PLAIN, diff_summary(&diff, arena));
    LIST_EACH (note, diff.notes)
        document_add_field(page, "", STYLE_WARNING, *note);
    document_add_gap(page);
    DiffLineList lines = diff_lines(&diff, arena);
    LIST_EACH (line, lines) {
        int64_t number = line->new_number ? line->new_number : line->old_number;
        document_add(page, number ? arena_printf(arena, "%5" PRId64 " ", number) : "", line->style,
                     arena_printf(arena, "%s\n", line->text));
    }
    terminal_redraw(console->terminal);
}

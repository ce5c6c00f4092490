#include "lead/render/report/html_diff.h"

#include <inttypes.h>

#include "lead/render/diff.h"

enum {
    /* Files start expanded until the page has this many lines. */
    MAX_EXPANDED_LINES = 1000,
    /* A browser becomes slow with more lines than this. */
    MAX_LINES = 20000,
};

static const char *count_text(Page *page, const char *sign, int64_t count)
{
    return count ? page_text(page, "%s%" PRId64, sign, count) : "";
}

void html_diff(Page *page, const Diff *diff, Arena *arena)
{
    size_t shown_lines = 0;
    PAGE_PUT(page, "note", "text", diff_summary(diff, arena));
    LIST_EACH (note, diff->notes)
        PAGE_PUT(page, "note", "text", *note);
    LIST_EACH (file, diff->files) {
        DiffLineList lines = diff_hunk_lines(file, arena);
        bool fits = shown_lines + lines.len <= MAX_LINES;
        shown_lines += fits ? lines.len : 0;
        PAGE_PUT(page, "diff-file", "open",
                 fits && lines.len && shown_lines <= MAX_EXPANDED_LINES ? "open" : "", "name",
                 diff_file_name(file, arena), "status", enum_name(&FILE_STATUS_TYPE, file->status), "binary",
                 file->binary ? ", binary" : "", "task",
                 count_text(page, ", task ", diff_spans_tasks(diff) ? file->task : 0), "added",
                 count_text(page, "+", file->added), "removed", count_text(page, "-", file->removed));
        for (size_t i = 0; fits && i < lines.len; i++) {
            const DiffLine *line = &lines.items[i];
            PAGE_PUT(page, "diff-line", "tone", page_css_class(line->style), "old",
                     count_text(page, "", line->old_number), "new", count_text(page, "", line->new_number),
                     "text", page_text(page, "%s\n", line->text));
        }
        PAGE_PUT(page, "diff-file-end", "remark",
                 fits ? "" : "This page has no room for these lines; lead diff shows them.");
    }
}

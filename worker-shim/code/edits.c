#include "worker-shim/code/edits.h"

#include "base/text.h"
#include "base/text_list.h"
#include "client/call.h"
#include "worker-shim/code/diff.h"

enum {
    /*
     * An anchor hashes this many lines on each side of its gap. A hunk has one more line of context than
     * that.
     */
    ANCHOR_LINES = 2,
    HASH_FACTOR = 31,
};

static int64_t hash_append(int64_t hash, const char *text)
{
    return (guint32)(hash * HASH_FACTOR + g_str_hash(text));
}

/* `old_lines` are the lines that a hunk shows of the old version, and `gap` counts from their start. */
static int64_t anchor_at(TextList old_lines, int64_t gap)
{
    int64_t hash = 0;
    for (int64_t i = gap - ANCHOR_LINES; i < gap + ANCHOR_LINES; i++)
        hash = hash_append(hash, i >= 0 && (size_t)i < old_lines.len ? old_lines.items[i] : "\n");
    return hash;
}

/*
 * Adds an edit for each run of changed lines in the hunk that begins at `lines[0]`. Returns the hunk's
 * length.
 */
static size_t add_hunk(TextList lines, const LineEdit *file, LineEditList *edits, Arena *arena)
{
    TextList old_lines = {0};
    size_t first_edit = edits->len, length = 1;
    LineEdit *edit = NULL;
    for (; length < lines.len && *lines.items[length] != '@'; length++) {
        const char *line = lines.items[length];
        if (*line == ' ')
            edit = NULL;
        if (!edit && (*line == '+' || *line == '-')) {
            *(edit = LIST_PUSH(arena, edits)) = *file;
            edit->first = (int64_t)old_lines.len;
        }
        if (*line == ' ' || *line == '-')
            *LIST_PUSH(arena, &old_lines) = line + 1;
        if (edit) {
            edit->last = (int64_t)old_lines.len;
            edit->content = *line == '+' ? hash_append(edit->content, line) : edit->content;
        }
    }
    /* The hunk begins with "@@ -LINE", where LINE is 0 for a new file. */
    int64_t lines_before =
        MAX(g_ascii_strtoll(lines.items[0] + strcspn(lines.items[0], "0123456789"), NULL, 10) - 1, 0);
    for (size_t i = first_edit; i < edits->len; i++) {
        edit = &edits->items[i];
        for (int64_t gap = edit->first; gap <= edit->last && edit->anchors.len < LIMIT_EDIT_ANCHORS; gap++)
            *LIST_PUSH(arena, &edit->anchors) = anchor_at(old_lines, gap);
        edit->first += lines_before;
        edit->last += lines_before;
    }
    return length;
}

LineEditList edits_of_diff(const Diff *diff, Arena *arena)
{
    LineEditList edits = {0};
    LIST_EACH (file, diff->files) {
        /*
         * The header names both versions, in as many digits as this repository needs, which is at least
         * seven.
         */
        const char *header = file->header ? file->header : "";
        TextList before = text_list_matches(arena, "\\nindex (\\w{7})", 0, header),
                 after = text_list_matches(arena, "\\nindex \\w+\\.\\.(\\w{7})", 0, header);
        if (!before.len || !after.len)
            continue;
        LineEdit file_edit = {
            arena_take(arena, text_clip(file->old_path ? file->old_path : file->path, LIMIT_LINE_BYTES)),
            .version = hash_append(0, before.items[0])};
        /* A file with no hunks, such as a binary file, counts as changed throughout. */
        if (!file->hunks) {
            file_edit.last = G_MAXINT32;
            file_edit.content = hash_append(0, after.items[0]);
            *LIST_PUSH(arena, &edits) = file_edit;
        }
        TextList lines = git_lines(file->hunks ? file->hunks : "", arena);
        for (size_t lines_read = 0; lines_read < lines.len && edits.len < LIMIT_EDITS;)
            lines_read += add_hunk((TextList){lines.items + lines_read, lines.len - lines_read, 0},
                                   &file_edit, &edits, arena);
    }
    edits.len = MIN(edits.len, LIMIT_EDITS);
    return edits;
}

bool edits_report(const Checkout *checkout, const Git *objects, const char *tree, bool is_completing,
                  GError **error)
{
    const Worktree *record = &checkout->record;
    Diff diff = {0};
    return diff_append(objects, record->start, tree, record->task, &(DiffOptions){0}, &diff, error) &&
           call_edits_put(checkout->sync.client,
                          &(EditsPut){record->fence, edits_of_diff(&diff, checkout->arena), is_completing},
                          NULL, checkout->arena, error);
}

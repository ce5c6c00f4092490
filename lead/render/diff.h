/* Shows a Diff as text. report/html_diff.h shows one in a page. */
#pragma once

#include "lead/render/screen.h"
#include "schemas/types.h"

typedef struct {
    Style style;
    const char *text; /* without its line end, and not escaped yet */
    /*
     * A hunk's line has these numbers before and after the change. Each is 0 if that version lacks the line.
     */
    int64_t old_number, new_number;
} DiffLine;
typedef LIST_OF(DiffLine) DiffLineList;

/* The lines of a file's hunks, with a last line that says so if some are missing. */
DiffLineList diff_hunk_lines(const FileDiff *file, Arena *arena);
/* All the lines of the patch, as git would print them. In a member's diff, a line introduces each task. */
DiffLineList diff_lines(const Diff *diff, Arena *arena);
/* The file's path, or "OLD -> NEW". It is not escaped yet. */
const char *diff_file_name(const FileDiff *file, Arena *arena);
/* A text such as "3 files changed, +40 -2". */
const char *diff_summary(const Diff *diff, Arena *arena);
/* Whether the files are those of more than one task. */
bool diff_spans_tasks(const Diff *diff);

/* Prints the title, the notes, and then the patch, or with `stat` a row for each file. */
void diff_print(const Screen *screen, const Diff *diff, bool stat, Arena *arena);

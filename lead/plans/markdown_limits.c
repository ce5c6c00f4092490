#include "lead/plans/markdown_limits.h"

#include <string.h>

#include "schemas/protocol.h"

enum {
    WIDEST_LEVEL = 8, /* columns of indentation */
    TAB_COLUMNS = 4,
    MOST_COLUMNS = 200,
    MOST_CELLS = 2000000,
};

bool markdown_check_size(const Markdown *markdown, GError **error)
{
    return markdown->text.size <= LIMIT_FILE_BYTES ||
           fail(error, ERROR_LIMIT, "%s is over the limit of %d MiB", markdown->file,
                (int)(LIMIT_FILE_BYTES >> 20));
}

bool markdown_check_depth(const Markdown *markdown, int line, int depth, GError **error)
{
    return depth <= LIMIT_FILE_DEPTH ||
           fail(error, ERROR_LIMIT, "%s:%d: this is nested deeper than the limit of %d; flatten it",
                markdown->file, line, (int)LIMIT_FILE_DEPTH);
}

static size_t count_of(Span line, const char *characters)
{
    size_t count = 0;
    for (size_t at = 0; at < line.size; at++)
        count += strchr(characters, line.data[at]) != NULL;
    return count;
}

/* No more than its real depth, unless it is code. */
static int least_depth(Span line)
{
    if (count_of(line, "- ") == line.size || count_of(line, "* ") == line.size)
        return 0;
    int marks = 0, columns = 0, deepest = 0;
    for (size_t at = 0; at < line.size && strchr(" \t>-+*.)0123456789", line.data[at]); at++) {
        bool is_spaced = at + 1 == line.size || g_ascii_isspace(line.data[at + 1]);
        columns += line.data[at] == '\t' ? TAB_COLUMNS : 1;
        if (line.data[at] != '>' && !(is_spaced && strchr("-+*.)", line.data[at])))
            continue;
        marks++;
        deepest = MAX(marks, columns / WIDEST_LEVEL);
    }
    return deepest;
}

/* Short rows are filled up to the width of their table. */
static size_t table_width(Span line)
{
    return count_of(line, "|:- \t>") == line.size && count_of(line, "-") ? count_of(line, "|") : 0;
}

bool markdown_check_lines(const Markdown *markdown, GError **error)
{
    size_t width = 0, cells = 0;
    for (int number = 1; number <= markdown->lines; number++) {
        Span line = markdown_line(markdown, number);
        if (!g_utf8_validate_len(line.data, line.size, NULL))
            return markdown_refuse(markdown, number, error, "this is not UTF-8 text; save it as UTF-8");
        if (!markdown_check_depth(markdown, number, least_depth(line), error))
            return false;
        width = count_of(line, " \t") == line.size ? 0 : MAX(width, table_width(line));
        cells += width;
        if (width > MOST_COLUMNS || cells > MOST_CELLS)
            return fail(error, ERROR_LIMIT, "%s:%d: tables are limited to %d columns, and %d cells in all",
                        markdown->file, number, MOST_COLUMNS, MOST_CELLS);
    }
    return true;
}

#include <string.h>

#include "lead/plans/markdown.h"
#include "schemas/protocol.h"

enum {
    MAX_LEVEL_COLUMNS = 8, /* columns of indentation */
    TAB_COLUMNS = 4,
    MAX_COLUMNS = 200,
    MAX_CELLS = 2000000,
    MAX_REREAD_BYTES = 4 * LIMIT_FILE_BYTES,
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

static size_t count_characters(Span line, const char *characters)
{
    size_t count = 0;
    for (size_t at = 0; at < line.size; at++)
        count += strchr(characters, line.data[at]) != NULL;
    return count;
}

/* A lower bound for the line's depth of nesting, unless the line is code. */
static int least_depth(Span line)
{
    if (count_characters(line, "- ") == line.size || count_characters(line, "* ") == line.size)
        return 0;
    int marks = 0, columns = 0, deepest = 0;
    for (size_t at = 0; at < line.size && strchr(" \t>-+*.)0123456789", line.data[at]); at++) {
        bool is_spaced = at + 1 == line.size || g_ascii_isspace(line.data[at + 1]);
        columns += line.data[at] == '\t' ? TAB_COLUMNS : 1;
        if (line.data[at] != '>' && !(is_spaced && strchr("-+*.)", line.data[at])))
            continue;
        marks++;
        deepest = MAX(marks, columns / MAX_LEVEL_COLUMNS);
    }
    return deepest;
}

/*
 * Returns the column count of a table's delimiter row, or 0 for another line. cmark pads short rows to this
 * width.
 */
static size_t table_width(Span line)
{
    return count_characters(line, "|:- \t>") == line.size && count_characters(line, "-")
               ? count_characters(line, "|")
               : 0;
}

static bool has_text_at(Span line, size_t at, const char *text)
{
    return line.size - at >= strlen(text) && !memcmp(line.data + at, text, strlen(text));
}

/* Estimates cmark's work. At each costly mark, such as `<?`, cmark may read the whole paragraph again. */
typedef struct {
    size_t marks, bytes; /* of this paragraph */
    size_t earlier_cost; /* marks * bytes, summed over earlier paragraphs */
    bool in_image;
} RereadCost;

static bool add_reread_cost(RereadCost *count, Span line)
{
    if (count_characters(line, " \t") == line.size || has_text_at(line, 0, "# ") ||
        (has_text_at(line, 0, "- ") && !table_width(line) && count_characters(line, "- \t") < line.size))
        *count = (RereadCost){.earlier_cost = count->earlier_cost + count->marks * count->bytes};
    count->bytes += line.size + 1;
    count->marks +=
        table_width(line) || (count_characters(line, ":- \t>") == line.size && count_characters(line, ":"));
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] == '<')
            count->marks += has_text_at(line, at, "<?") ||
                            (has_text_at(line, at, "<!") && !has_text_at(line, at, "<!--"));
        if (line.data[at] != '[' && line.data[at] != ']')
            continue;
        count->marks += count->in_image && line.data[at] == '[';
        count->in_image = at && has_text_at(line, at - 1, "![");
    }
    return count->earlier_cost + count->marks * count->bytes <= MAX_REREAD_BYTES;
}

bool markdown_check_lines(const Markdown *markdown, GError **error)
{
    size_t width = 0, cells = 0;
    RereadCost reread_cost = {0};
    for (int number = 1; number <= markdown->lines; number++) {
        Span line = markdown_line(markdown, number);
        if (!g_utf8_validate_len(line.data, line.size, NULL))
            return markdown_refuse(markdown, number, error, "this is not UTF-8 text; save it as UTF-8");
        if (!markdown_check_depth(markdown, number, least_depth(line), error))
            return false;
        if (!add_reread_cost(&reread_cost, line))
            return fail(
                error, ERROR_LIMIT,
                "%s:%d: this paragraph has too many of `<?`, `<!`, `![[` or `|-|`; split it with empty lines",
                markdown->file, number);
        width = count_characters(line, " \t") == line.size ? 0 : MAX(width, table_width(line));
        cells += width;
        if (width > MAX_COLUMNS || cells > MAX_CELLS)
            return fail(error, ERROR_LIMIT, "%s:%d: tables are limited to %d columns, and %d cells in all",
                        markdown->file, number, MAX_COLUMNS, MAX_CELLS);
    }
    return true;
}

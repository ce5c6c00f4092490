#include "lead/console/document.h"

#include <string.h>

#include "base/text.h"

enum {
    LABEL_COLUMNS = 13,
    TAB_COLUMNS = 4,
    MAX_FOLLOWED_BYTES = 2 << 20,
    /* Each line counts for this much besides its text, so that the number of empty lines is bounded too. */
    LINE_OVERHEAD_BYTES = 64,
};

typedef struct {
    char *mark;
    bool is_label; /* the mark stands before the first row only */
    Style style;
    GString *text;
} Line;

typedef struct {
    guint line, start, size;
} Row;

struct Document {
    GArray *lines, *rows;
    guint wrapped; /* the number of lines that have been split into rows */
    size_t bytes;
    int width, height;
    int top, found; /* row indexes: the first visible row, and the last search hit */
    bool follows, at_end, line_is_open;
    char *query;
};

static void line_clear(void *data)
{
    Line *line = data;
    g_free(line->mark);
    g_string_free(line->text, TRUE);
}

Document *document_new(bool follows)
{
    Document *document = g_new(Document, 1);
    *document = (Document){.lines = g_array_new(FALSE, FALSE, sizeof(Line)),
                           .rows = g_array_new(FALSE, FALSE, sizeof(Row)),
                           .follows = follows,
                           .at_end = follows};
    g_array_set_clear_func(document->lines, line_clear);
    return document;
}

void document_free(Document *document)
{
    g_array_unref(document->lines);
    g_array_unref(document->rows);
    g_free(document->query);
    g_free(document);
}

void document_clear(Document *document, bool keep_place)
{
    if (!keep_place) {
        document->top = document->height = 0;
        document->at_end = document->follows;
        g_clear_pointer(&document->query, g_free);
    }
    g_array_set_size(document->lines, 0);
    g_array_set_size(document->rows, 0);
    document->wrapped = 0;
    document->bytes = 0;
    document->line_is_open = false;
}

static Line *line_at(const Document *document, guint index)
{
    return &g_array_index(document->lines, Line, index);
}

static Row *row_at(const Document *document, guint index)
{
    return &g_array_index(document->rows, Row, index);
}

static void forget_oldest(Document *document)
{
    guint lines = 0, rows = 0;
    for (; document->bytes > MAX_FOLLOWED_BYTES / 2 && lines + 1 < document->lines->len; lines++)
        document->bytes -= line_at(document, lines)->text->len + LINE_OVERHEAD_BYTES;
    while (rows < document->rows->len && row_at(document, rows)->line < lines)
        rows++;
    g_array_remove_range(document->lines, 0, lines);
    g_array_remove_range(document->rows, 0, rows);
    for (guint i = 0; i < document->rows->len; i++)
        row_at(document, i)->line -= lines;
    document->wrapped -= MIN(lines, document->wrapped);
    document->top = MAX(document->top - (int)rows, 0);
}

static void extend_line(Document *document, const char *text, size_t size)
{
    GString *line = line_at(document, document->lines->len - 1)->text;
    size_t before = line->len;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\t')
            g_string_append_printf(line, "%*s", (int)(TAB_COLUMNS - line->len % TAB_COLUMNS), "");
        else
            g_string_append_c(line, text[i]);
    }
    document->bytes += line->len - before;
    document->wrapped = MIN(document->wrapped, document->lines->len - 1);
}

void document_append(Document *document, const char *mark, Style style, const char *text)
{
    g_autofree char *escaped = text_for_terminal(text ? text : "");
    for (const char *at = escaped; *at;) {
        if (!document->line_is_open) {
            Line line = {g_strdup(mark), false, style, g_string_new(NULL)};
            g_array_append_val(document->lines, line);
            document->bytes += LINE_OVERHEAD_BYTES;
        }
        size_t size = strcspn(at, "\n");
        extend_line(document, at, size);
        document->line_is_open = !at[size];
        at += size + !document->line_is_open;
    }
    if (document->follows && document->bytes > MAX_FOLLOWED_BYTES)
        forget_oldest(document);
}

void document_add(Document *document, const char *mark, Style style, const char *text)
{
    document->line_is_open = false;
    document_append(document, mark, style, text);
    document->line_is_open = false;
}

void document_add_field(Document *document, const char *label, Style style, const char *text)
{
    g_autofree char *line = text_for_line(text ? text : "");
    g_autofree char *mark = g_strdup_printf("%s%*s", label, MAX(LABEL_COLUMNS - paint_width(label), 1), "");
    document_add(document, mark, style, line);
    if (*line)
        line_at(document, document->lines->len - 1)->is_label = true;
}

void document_add_gap(Document *document)
{
    if (!document_is_empty(document))
        document_add(document, "", STYLE_PLAIN, "\n");
}

const char *document_quote_mark(void)
{
    return paint_symbol("│ ", "| ");
}

void document_add_section(Document *document, const char *title, const char *text)
{
    if (text_is_empty(text))
        return;
    document_add_gap(document);
    document_add(document, "", STYLE_STRONG, title);
    document_add(document, document_quote_mark(), STYLE_PLAIN, text);
}

bool document_is_empty(const Document *document)
{
    return !document->lines->len;
}

/* The number of bytes that fit in a row. The row ends after a space if it contains one. */
static guint row_size(const char *text, int width)
{
    const char *at = text, *break_at = NULL;
    for (int used = 0; *at; at = g_utf8_next_char(at)) {
        used += paint_letter_width(g_utf8_get_char(at));
        break_at = *at == ' ' && used > width / 2 ? at + 1 : break_at;
        if (used > width && at > text)
            return (guint)((break_at ? break_at : at) - text);
    }
    return (guint)(at - text);
}

static void wrap_lines(Document *document, int width)
{
    GArray *rows = document->rows;
    bool keeps_line = width != document->width && (guint)document->top < rows->len;
    guint top_line = keeps_line ? row_at(document, (guint)document->top)->line : 0;
    if (width != document->width)
        document->wrapped = 0;
    document->width = width;
    while (rows->len && row_at(document, rows->len - 1)->line >= document->wrapped)
        g_array_set_size(rows, rows->len - 1);
    for (; document->wrapped < document->lines->len; document->wrapped++) {
        const Line *line = line_at(document, document->wrapped);
        if (keeps_line && document->wrapped == top_line)
            document->top = (int)rows->len;
        Row row = {.line = document->wrapped};
        do {
            row.size = row_size(line->text->str + row.start, width - paint_width(line->mark));
            g_array_append_val(rows, row);
            row.start += row.size;
        } while (row.start < line->text->len);
    }
}

int document_height(Document *document, int width)
{
    wrap_lines(document, width);
    return (int)document->rows->len;
}

static int max_top_row(const Document *document)
{
    return MAX((int)document->rows->len - document->height, 0);
}

static char *row_text(const Document *document, const Row *row)
{
    return g_strndup(line_at(document, row->line)->text->str + row->start, row->size);
}

void document_draw(Document *document, Area area)
{
    wrap_lines(document, area.width);
    document->height = area.height;
    document->top = document->at_end ? max_top_row(document) : MIN(document->top, max_top_row(document));
    for (int i = 0; i < area.height && document->top + i < (int)document->rows->len; i++) {
        const Row *row = row_at(document, (guint)(document->top + i));
        const Line *line = line_at(document, row->line);
        g_autofree char *text = row_text(document, row);
        Pen pen = pen_at(area, i), mark = pen_take(&pen, paint_width(line->mark));
        if (!line->is_label || !row->start)
            pen_put(&mark, STYLE_FAINT, line->mark);
        pen.inverse = document->query && text_matches_query(text, document->query);
        pen_put(&pen, line->style, text);
    }
}

bool document_shows_end(const Document *document)
{
    return document->height && document->top >= max_top_row(document);
}

char *document_scroll_hint(const Document *document)
{
    int below = max_top_row(document) - document->top;
    return below > 0 ? g_strdup_printf("%s%d more below", paint_symbol("↓ ", ""), below) : NULL;
}

static void scroll_to(Document *document, int top)
{
    document->top = CLAMP(top, 0, max_top_row(document));
    document->at_end = document->follows && document->top == max_top_row(document);
}

bool document_scroll(Document *document, int key)
{
    int rows = (int)key_distance(key, document->height, document->rows->len);
    if (rows)
        scroll_to(document, document->top + rows);
    return rows != 0;
}

/* A transcript is searched from its end backwards. */
bool document_find(Document *document, const char *text)
{
    int count = (int)document->rows->len, step = document->follows ? count - 1 : 1;
    if (g_strcmp0(text, document->query) != 0)
        document->found = document->follows ? 0 : -1;
    g_free(document->query);
    document->query = *text ? g_strdup(text) : NULL;
    for (int tried = 0; *text && tried < count; tried++) {
        document->found = (document->found + step) % count;
        g_autofree char *row = row_text(document, row_at(document, (guint)document->found));
        if (text_matches_query(row, text)) {
            scroll_to(document, document->found - document->height / 2);
            return true;
        }
    }
    return !*text;
}

bool text_matches_query(const char *text, const char *query)
{
    if (!text || g_str_is_ascii(query))
        return text && strcasestr(text, query);
    g_autofree char *folded = g_utf8_casefold(text, -1);
    g_autofree char *part = g_utf8_casefold(query, -1);
    return strstr(folded, part) != NULL;
}

#include "lead/render/table.h"

#include <inttypes.h>

#include "base/text.h"
#include "lead/render/width.h"

enum {
    GAP = 2,
    BATCH_ROWS = 2000,
    MIN_ELASTIC_COLUMNS = 12,
    MAX_CELL_BYTES = 4096,
};

typedef struct {
    char *text;
    Style style;
} Cell;

struct Table {
    const Screen *screen;
    const Column *columns;
    size_t column_count;
    size_t *widths; /* 0 for a column that is left out */
    GArray *cells;
    bool has_printed;
};

static void cell_clear(void *cell)
{
    g_free(((Cell *)cell)->text);
}

Table *table_new(const Screen *screen, const Column *columns)
{
    Table *table = g_new(Table, 1);
    *table = (Table){.screen = screen, .columns = columns, .cells = g_array_new(FALSE, FALSE, sizeof(Cell))};
    while (columns[table->column_count].title)
        table->column_count++;
    table->widths = g_new0(size_t, table->column_count);
    g_array_set_clear_func(table->cells, cell_clear);
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

void table_cell(Table *table, Style style, const char *text)
{
    g_autofree char *clipped = text_clip(text ? text : "", MAX_CELL_BYTES);
    Cell cell = {text_for_line(clipped), style};
    size_t column = table->cells->len % table->column_count;
    table->widths[column] = MAX(table->widths[column], text_width(cell.text));
    g_array_append_val(table->cells, cell);
    if (table->cells->len == BATCH_ROWS * table->column_count)
        table_print(table);
}

void table_take(Table *table, Style style, char *text)
{
    table_cell(table, style, text);
    g_free(text);
}

void table_cellf(Table *table, Style style, const char *format, ...)
{
    table_take(table, style, FORMAT_VARARGS(format));
}

void table_id(Table *table, int64_t id)
{
    table_take(table, STYLE_PLAIN, id ? g_strdup_printf("%" PRId64, id) : NULL);
}

/* Narrows the widest elastic column until the table fits the terminal, or no column can shrink further. */
static void shrink_to_terminal(const Table *table, size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++)
        total += widths[i] ? widths[i] + GAP : 0;
    for (; table->screen->width && total > table->screen->width + GAP; total--) {
        size_t *widest = NULL, widest_share = MIN_ELASTIC_COLUMNS;
        for (size_t i = 0; i < table->column_count; i++) {
            /* A column that wraps holds what the reader came for, and gets a double share. */
            size_t share = table->columns[i].wraps ? widths[i] / 2 : widths[i];
            if (table->columns[i].elastic && share > widest_share) {
                widest = &widths[i];
                widest_share = share;
            }
        }
        if (!widest)
            return;
        (*widest)--;
    }
}

static void print_wrapped(const Screen *screen, const Cell *cell, size_t padding, size_t indent, size_t width)
{
    for (const char *rest = cell->text; *rest;) {
        size_t size = text_first_line(rest, width);
        g_autofree char *line = g_strndup(rest, size);
        bool first = rest == cell->text;
        fprintf(screen->out, "%s%*s", first ? "" : "\n", (int)(first ? padding : indent), "");
        screen_put(screen, cell->style, line);
        rest += size + (rest[size] == ' ');
    }
}

static void print_row(const Table *table, const size_t *widths, const Cell *cells)
{
    size_t padding = 0, indent = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!widths[i])
            continue;
        if (table->columns[i].wraps) {
            print_wrapped(table->screen, &cells[i], padding, indent, widths[i]);
            break;
        }
        indent += widths[i] + GAP;
        g_autofree char *text = text_fit(cells[i].text, widths[i]);
        size_t slack = widths[i] - text_width(text), before = table->columns[i].right ? slack : 0;
        padding += before;
        if (*text) {
            fprintf(table->screen->out, "%*s", (int)padding, "");
            screen_put(table->screen, cells[i].style, text);
            padding = 0;
        }
        padding += slack - before + GAP;
    }
    fputc('\n', table->screen->out);
}

void table_print(Table *table)
{
    if (!table->cells->len)
        return;
    g_autofree size_t *widths = g_new0(size_t, table->column_count);
    g_autofree Cell *heading = g_new0(Cell, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        heading[i] = (Cell){(char *)column->title, STYLE_FAINT};
        /* The heading is printed once, so a table that may go on needs all its columns from the start. */
        if (table->widths[i] || !column->optional || table->cells->len == BATCH_ROWS * table->column_count)
            widths[i] = table->widths[i] = MAX(table->widths[i], text_width(column->title));
    }
    shrink_to_terminal(table, widths);
    if (!table->has_printed && *table->columns[0].title)
        print_row(table, widths, heading);
    table->has_printed = true;
    for (guint i = 0; i < table->cells->len; i += table->column_count)
        print_row(table, widths, &g_array_index(table->cells, Cell, i));
    g_array_set_size(table->cells, 0);
}

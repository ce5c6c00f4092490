#include "lead/console/grid.h"

#include <string.h>

#include "base/text.h"
#include "lead/console/keyboard.h"

enum {
    GAP = 2,
    MARGIN = 2,
    /* The share of the last column that a cell's text keeps, however long its note is. */
    MIN_TEXT_PERCENT = 60,
};

bool cursor_move(Cursor *cursor, int key, int64_t rows)
{
    int64_t distance = key_distance(key, cursor->height, rows);
    if (distance && rows)
        cursor->row = CLAMP(cursor->row + distance, 0, rows - 1);
    return distance != 0;
}

int64_t cursor_scroll(Cursor *cursor, Area area, int64_t rows)
{
    cursor->height = MAX(area.height - 1, 1);
    if (cursor->row >= 0)
        cursor->top = CLAMP(cursor->top, cursor->row - cursor->height + 1, cursor->row);
    cursor->top = MAX(MIN(cursor->top, rows - cursor->height), 0);
    return MIN(cursor->top + cursor->height, rows);
}

static size_t count_columns(const Grid *grid)
{
    size_t count = 1;
    while (grid->columns[count].title)
        count++;
    return count;
}

void grid_add(Grid *grid, Style style, const char *text)
{
    *LIST_PUSH(grid->arena, &grid->cells) = (Cell){style, text, NULL};
}

void grid_end_row(Grid *grid, Style style, const char *text, const char *note)
{
    size_t columns = count_columns(grid);
    while (grid->cells.len % columns != columns - 1)
        grid_add(grid, STYLE_PLAIN, NULL);
    *LIST_PUSH(grid->arena, &grid->cells) = (Cell){style, text, note};
}

static int column_width(const Grid *grid, size_t column, int available_width)
{
    const GridColumn *heading = &grid->columns[column];
    int width = 0;
    for (size_t i = column, step = count_columns(grid); i < grid->cells.len; i += step)
        if (grid->cells.items[i].text)
            width = MAX(width, paint_width(grid->cells.items[i].text));
    if (!width || available_width < heading->min_area_width)
        return 0;
    width = MAX(width, paint_width(heading->title));
    return heading->max_width ? MIN(width, MIN(heading->max_width, available_width / 5)) : width;
}

static void draw_last_cell(Pen *pen, const Cell *cell)
{
    int available_width = pen->end - pen->x;
    int wanted = text_is_empty(cell->note) ? 0 : (int)strnlen(cell->note, (size_t)available_width) + GAP;
    Pen text = *pen;
    text.end = pen->x + MAX(available_width - wanted, available_width * MIN_TEXT_PERCENT / 100);
    pen_line(&text, cell->style, cell->text);
    pen_take(pen, text.x - pen->x + (cell->text ? GAP : 0));
    pen_line(pen, pen->inverse ? STYLE_PLAIN : STYLE_FAINT, cell->note);
}

static void draw_row(const Grid *grid, Pen pen, const int *widths, const Cell *cells)
{
    size_t last = count_columns(grid) - 1;
    Pen background = pen;
    if (pen.inverse) {
        pen_put(&background, STYLE_PLAIN, paint_symbol("›", ">"));
        pen_fill(&background, STYLE_PLAIN, " ");
    }
    pen_take(&pen, MARGIN);
    for (size_t column = 0; column <= last; column++) {
        Cell cell = cells ? cells[column] : (Cell){STYLE_FAINT, grid->columns[column].title, NULL};
        cell.style = pen.inverse ? STYLE_PLAIN : cell.style;
        if (column == last) {
            draw_last_cell(&pen, &cell);
        } else if (widths[column]) {
            Pen part = pen_take(&pen, widths[column]);
            if (grid->columns[column].right && cell.text)
                pen_take(&part, widths[column] - paint_width(cell.text));
            pen_line(&part, cell.style, cell.text);
            pen_take(&pen, GAP);
        }
    }
}

void grid_draw(const Grid *grid, Area area, const Cursor *cursor)
{
    size_t columns = count_columns(grid);
    int *widths = arena_alloc(grid->arena, columns * sizeof(int));
    for (size_t column = 0; column + 1 < columns; column++)
        widths[column] = column_width(grid, column, area.width);
    if (area.height > 1)
        draw_row(grid, pen_at(area_take_top(&area, 1), 0), widths, NULL);
    for (size_t row = 0; row < grid->cells.len / columns; row++) {
        Pen pen = pen_at(area, (int)row);
        pen.inverse = cursor->top + (int64_t)row == cursor->row;
        draw_row(grid, pen, widths, &grid->cells.items[row * columns]);
    }
}

/* A table that is fitted to an area of the screen, and the user's cursor in it. */
#pragma once

#include "lead/console/paint.h"

typedef struct {
    int64_t row; /* -1 for none */
    int64_t top;
    int height; /* the number of rows that fitted when the table was last drawn */
} Cursor;

/* Handles the arrows, page keys, Home and End. Returns false for any other key. */
bool cursor_move(Cursor *cursor, int key, int64_t rows);
/* Scrolls the cursor's row into view. Returns the row after the last visible one. */
int64_t cursor_scroll(Cursor *cursor, Area area, int64_t rows);

/*
 * An array of columns ends with a zeroed one. The last column takes the remaining width, and a column whose
 * cells are all empty is hidden.
 */
typedef struct {
    const char *title;
    bool right;
    int max_width;      /* the greatest width, or 0 for no limit */
    int min_area_width; /* the column is hidden in an area that is narrower than this */
} GridColumn;

typedef struct {
    Style style;
    const char *text;
    const char *note; /* drawn faintly after the text; only in the last column */
} Cell;

typedef struct {
    const GridColumn *columns;
    Arena *arena;
    LIST_OF(Cell) cells;
} Grid;

/* Cells are added row by row. A text may be untrusted or NULL, and must stay valid until grid_draw. */
void grid_add(Grid *grid, Style style, const char *text);
void grid_end_row(Grid *grid, Style style, const char *text, const char *note);
/* The grid's first row must be the cursor's `top`. */
void grid_draw(const Grid *grid, Area area, const Cursor *cursor);

/* Rows under headings, fitted to an area, and the place of the user in them. */
#pragma once

#include "lead/console/paint.h"

typedef struct {
    int64_t row; /* -1 for none */
    int64_t top;
    int height; /* as it was last drawn */
} Cursor;

/* For the arrows, pages, Home and End. Returns whether it was one of them. */
bool cursor_move(Cursor *cursor, int key, int64_t rows);
/* Scrolls so that its row is among those that fit under the headings. Returns the row after the last. */
int64_t cursor_frame(Cursor *cursor, Area area, int64_t rows);

/* A list of them ends with a zeroed one. The last takes the room that is left; an empty one is left out. */
typedef struct {
    const char *title;
    bool right;
    int most;  /* columns, if not 0 */
    int needs; /* it is left out of a narrower area */
} Heading;

typedef struct {
    Style style;
    const char *text;
    const char *note; /* faint, after the text; for the last of a row */
} Cell;

typedef struct {
    const Heading *headings;
    Arena *arena;
    LIST_OF(Cell) cells;
} Grid;

/* Cells fill row after row. Their texts are foreign, may be NULL, and must last until it is drawn. */
void grid_add(Grid *grid, Style style, const char *text);
void grid_end_row(Grid *grid, Style style, const char *text, const char *note);
/* Its first row is the cursor's `top`. */
void grid_draw(const Grid *grid, Area area, const Cursor *cursor);

/*
 * Putting text on the screen. Any valid UTF-8 may be given: no control character reaches the terminal, and
 * what the locale cannot show becomes `?`.
 */
#pragma once

#include "lead/render/screen.h"

typedef struct {
    int x, y, width, height;
} Area;

/* Each cuts a part off the area, and returns it. */
Area area_take_top(Area *area, int rows);
Area area_take_bottom(Area *area, int rows);
Area area_take_left(Area *area, int columns);

/* Writes along one row, and never past `end`. */
typedef struct {
    int x, y, end;
    bool inverse;
} Pen;

/* A pen for a row outside the area writes nothing. */
Pen pen_at(Area area, int row);
void pen_put(Pen *pen, Style style, const char *text);
void pen_putf(Pen *pen, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Writes untrusted text, which may be NULL, on one line, with an ellipsis if it does not fit. */
void pen_line(Pen *pen, Style style, const char *text);
/* Repeats the symbol to the pen's end. */
void pen_fill(Pen *pen, Style style, const char *symbol);
/* Each cuts some columns off the pen, and returns a pen for them. */
Pen pen_take(Pen *pen, int columns);
Pen pen_take_end(Pen *pen, int columns);
void pen_show_cursor(const Pen *pen);

/* A line across the area's first row, with a title and, at its right, a remark. Either may be NULL. */
void paint_rule(Area area, const char *title, const char *remark);
void paint_vertical_rule(Area area);
/* Returns `preferred` if the locale can show it, or else `plain`. */
const char *paint_symbol(const char *preferred, const char *plain);
/* Widths in columns, as curses counts them. */
int paint_letter_width(gunichar letter);
int paint_width(const char *text);

/* Only terminal.c calls these. */
void paint_prepare(bool colour);
void paint_begin(void);
void paint_end(void);

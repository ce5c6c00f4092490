#include "lead/console/paint.h"

#include <curses.h>
#include <wchar.h>

#include "base/text.h"

enum {
    /* Enough bytes to fill a column, whatever the script. */
    BYTES_PER_COLUMN = 16,
};

static const struct {
    short colour;
    attr_t attributes, without_colour;
} STYLE_ATTRIBUTES[] = {
    [STYLE_STRONG] = {0, A_BOLD, A_BOLD},
    [STYLE_FAINT] = {0, A_DIM, A_DIM},
    [STYLE_GOOD] = {COLOR_GREEN, A_NORMAL, A_NORMAL},
    [STYLE_ACTIVE] = {COLOR_CYAN, A_NORMAL, A_NORMAL},
    [STYLE_WARNING] = {COLOR_YELLOW, A_NORMAL, A_BOLD},
    [STYLE_BAD] = {COLOR_RED, A_BOLD, A_BOLD},
};

Area area_take_top(Area *area, int rows)
{
    Area part = {area->x, area->y, area->width, CLAMP(rows, 0, area->height)};
    area->y += part.height;
    area->height -= part.height;
    return part;
}

Area area_take_bottom(Area *area, int rows)
{
    rows = CLAMP(rows, 0, area->height);
    area->height -= rows;
    return (Area){area->x, area->y + area->height, area->width, rows};
}

Area area_take_left(Area *area, int columns)
{
    Area part = {area->x, area->y, CLAMP(columns, 0, area->width), area->height};
    area->x += part.width;
    area->width -= part.width;
    return part;
}

Pen pen_at(Area area, int row)
{
    return (Pen){area.x, area.y + row, area.x + (row >= 0 && row < area.height ? area.width : 0), false};
}

Pen pen_take(Pen *pen, int columns)
{
    Pen part = *pen;
    pen->x = part.end = MIN(pen->x + MAX(columns, 0), pen->end);
    return part;
}

Pen pen_take_end(Pen *pen, int columns)
{
    Pen part = *pen;
    pen->end = part.x = MAX(pen->end - MAX(columns, 0), pen->x);
    return part;
}

/* Terminals disagree on the width of joiners, variation selectors and skin tones, which would shift a row. */
static bool has_unreliable_width(gunichar letter)
{
    return g_unichar_type(letter) == G_UNICODE_FORMAT || (letter >= 0xfe00 && letter <= 0xfe0f) ||
           (letter >= 0x1f3fb && letter <= 0x1f3ff);
}

/* The character to draw for this one, or 0 to draw nothing. */
static wchar_t display_character(gunichar letter)
{
    if (letter >= ' ' && letter <= '~')
        return (wchar_t)letter;
    if (has_unreliable_width(letter))
        return 0;
    if (!g_unichar_iscntrl(letter) && wcwidth((wchar_t)letter) >= 0)
        return (wchar_t)letter;
    gunichar base = 0;
    g_unichar_fully_decompose(letter, TRUE, &base, 1);
    if (base >= ' ' && base <= '~')
        return (wchar_t)base;
    return g_unichar_iszerowidth(letter)                          ? 0
           : g_unichar_type(letter) == G_UNICODE_DASH_PUNCTUATION ? '-'
                                                                  : '?';
}

int paint_letter_width(gunichar letter)
{
    return wcwidth(display_character(letter));
}

int paint_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += paint_letter_width(g_utf8_get_char(text));
    return width;
}

const char *paint_symbol(const char *preferred, const char *plain)
{
    for (const char *at = preferred; *at; at = g_utf8_next_char(at))
        if (wcwidth((wchar_t)g_utf8_get_char(at)) < 0)
            return plain;
    return preferred;
}

void pen_put(Pen *pen, Style style, const char *text)
{
    bool coloured = COLORS > 0;
    attr_t attributes =
        coloured ? STYLE_ATTRIBUTES[style].attributes : STYLE_ATTRIBUTES[style].without_colour;
    short pair = (short)(coloured && STYLE_ATTRIBUTES[style].colour ? style : 0);
    if (pen->inverse)
        attributes = (attributes & ~A_DIM) | A_REVERSE;
    while (*text && pen->x < pen->end) {
        /* A cell holds one letter, and the marks that combine with it. */
        wchar_t letters[CCHARW_MAX + 1] = {display_character(g_utf8_get_char(text))};
        int width = wcwidth(letters[0]), count = 1;
        for (text = g_utf8_next_char(text); *text && !paint_letter_width(g_utf8_get_char(text));
             text = g_utf8_next_char(text))
            if (count < CCHARW_MAX && (letters[count] = display_character(g_utf8_get_char(text))))
                count++;
        if (pen->x + width > pen->end) {
            letters[0] = ' ';
            width = 1;
        }
        cchar_t cell;
        if (width && setcchar(&cell, letters, attributes, pair, NULL) == OK)
            mvadd_wch(pen->y, pen->x, &cell);
        pen->x += width;
    }
}

void pen_putf(Pen *pen, Style style, const char *format, ...)
{
    g_autofree char *text = FORMAT_VARARGS(format);
    pen_put(pen, style, text);
}

void pen_line(Pen *pen, Style style, const char *text)
{
    int room = pen->end - pen->x;
    if (!text || room <= 0)
        return;
    g_autofree char *start = text_clip(text, (size_t)(room + 1) * BYTES_PER_COLUMN);
    g_autofree char *line = text_for_line(start);
    Pen last = pen_take_end(pen, paint_width(line) > room);
    pen_put(pen, style, line);
    pen_put(&last, style, paint_symbol("…", "~"));
}

void pen_fill(Pen *pen, Style style, const char *symbol)
{
    while (pen->x < pen->end)
        pen_put(pen, style, symbol);
}

/* The position is stored in curses' virtual screen, so that later drawing does not move the cursor. */
void pen_show_cursor(const Pen *pen)
{
    wmove(newscr, pen->y, MIN(pen->x, COLS - 1));
    leaveok(stdscr, FALSE);
}

void paint_rule(Area area, const char *title, const char *remark)
{
    const char *dash = paint_symbol("─", "-");
    Pen pen = pen_at(area, 0), line = pen;
    pen_fill(&line, STYLE_FAINT, dash);
    pen_take(&pen, 1);
    pen_take_end(&pen, 1);
    if (remark && paint_width(remark) + 2 < area.width * 2 / 3) {
        Pen end = pen_take_end(&pen, paint_width(remark) + 2);
        pen_putf(&end, STYLE_PLAIN, " %s ", remark);
    }
    if (title) {
        pen_put(&pen, STYLE_PLAIN, " ");
        pen_line(&pen, STYLE_STRONG, title);
        pen_put(&pen, STYLE_PLAIN, " ");
    }
}

void paint_vertical_rule(Area area)
{
    for (int row = 0; row < area.height; row++) {
        Pen pen = pen_at(area, row);
        pen_put(&pen, STYLE_FAINT, row ? paint_symbol("│", "|") : paint_symbol("┬", "+"));
    }
}

void paint_prepare(bool colour)
{
    if (!colour || !has_colors())
        return;
    start_color();
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (size_t style = 0; style < G_N_ELEMENTS(STYLE_ATTRIBUTES); style++)
        if (STYLE_ATTRIBUTES[style].colour)
            init_pair((short)style, STYLE_ATTRIBUTES[style].colour, background);
}

void paint_begin(void)
{
    erase();
    leaveok(stdscr, TRUE);
}

void paint_end(void)
{
    bool has_cursor = !is_leaveok(stdscr);
    if (has_cursor)
        move(getcury(newscr), getcurx(newscr));
    refresh();
    curs_set(has_cursor);
}

#include "lead/console/input.h"

#include <string.h>

#include "schemas/types.h"

struct Input {
    GString *text;
    size_t cursor; /* in bytes */
    bool was_too_long;
};

Input *input_new(void)
{
    Input *input = g_new0(Input, 1);
    input->text = g_string_new(NULL);
    return input;
}

void input_free(Input *input)
{
    g_string_free(input->text, TRUE);
    g_free(input);
}

const char *input_text(const Input *input)
{
    return input->text->str;
}

bool input_is_blank(const Input *input)
{
    return !input->text->str[strspn(input->text->str, " \t\n")];
}

void input_set(Input *input, const char *text)
{
    g_string_assign(input->text, text);
    input->was_too_long = false;
    input->cursor = input->text->len;
}

char *input_take(Input *input)
{
    char *text = g_strdup(input->text->str);
    input_set(input, "");
    return text;
}

static size_t previous_offset(const Input *input, size_t at)
{
    return at ? (size_t)(g_utf8_prev_char(input->text->str + at) - input->text->str) : 0;
}

static size_t next_offset(const Input *input, size_t at)
{
    return at < input->text->len ? (size_t)(g_utf8_next_char(input->text->str + at) - input->text->str) : at;
}

static size_t word_start(const Input *input)
{
    size_t at = input->cursor;
    while (at && g_ascii_isspace(input->text->str[at - 1]))
        at--;
    while (at && !g_ascii_isspace(input->text->str[at - 1]))
        at--;
    return at;
}

static bool erase_range(Input *input, size_t from, size_t to)
{
    g_string_erase(input->text, (gssize)from, (gssize)(to - from));
    input->cursor = from;
    return true;
}

static bool move_cursor(Input *input, size_t to)
{
    input->cursor = to;
    return true;
}

static bool insert_text(Input *input, const char *text)
{
    input->was_too_long = input->text->len + strlen(text) > LIMIT_TEXT_BYTES;
    if (input->was_too_long)
        return true;
    g_string_insert(input->text, (gssize)input->cursor, text);
    return move_cursor(input, input->cursor + strlen(text));
}

bool input_edit(Input *input, const KeyPress *press)
{
    size_t at = input->cursor;
    input->was_too_long = false;
    switch (press->key) {
    case PRESS_LEFT:
    case CONTROL('b'):
        return move_cursor(input, previous_offset(input, at));
    case PRESS_RIGHT:
    case CONTROL('f'):
        return move_cursor(input, next_offset(input, at));
    case PRESS_HOME:
    case CONTROL('a'):
        return move_cursor(input, 0);
    case PRESS_END:
    case CONTROL('e'):
        return move_cursor(input, input->text->len);
    case PRESS_BACKSPACE:
        return erase_range(input, previous_offset(input, at), at);
    case PRESS_DELETE:
    case CONTROL('d'):
        return erase_range(input, at, next_offset(input, at));
    case CONTROL('u'):
        return erase_range(input, 0, at);
    case CONTROL('k'):
        return erase_range(input, at, input->text->len);
    case CONTROL('w'):
        return erase_range(input, word_start(input), at);
    default:
        return press->text && insert_text(input, press->text);
    }
}

static void put_part(Pen *pen, const char *text, size_t size)
{
    g_autoptr(GString) part = g_string_new_len(text, (gssize)size);
    g_string_replace(part, "\n", paint_symbol("↵", "$"), 0);
    pen_put(pen, STYLE_PLAIN, g_strdelimit(part->str, "\t", ' '));
}

void input_draw(const Input *input, Pen pen, const char *placeholder, bool has_focus)
{
    if (input->was_too_long)
        pen_putf(&pen, STYLE_BAD, "That is too long: the limit is %d MiB. ", (int)(LIMIT_TEXT_BYTES >> 20));
    const char *text = input->text->str;
    size_t start = input->cursor, end = input->cursor;
    int room = pen.end - pen.x;
    /* Two columns stay free: for the cursor, and in case the first letter is wide. */
    for (int used = 2; start && used < room; used += paint_letter_width(g_utf8_get_char(text + start)))
        start = previous_offset(input, start);
    for (int letters = 0; letters < room; letters++)
        end = next_offset(input, end);
    put_part(&pen, text + start, input->cursor - start);
    if (has_focus)
        pen_show_cursor(&pen);
    put_part(&pen, text + input->cursor, end - input->cursor);
    if (!*text)
        pen_line(&pen, STYLE_FAINT, placeholder);
}

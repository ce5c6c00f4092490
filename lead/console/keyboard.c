#include "lead/console/keyboard.h"

#include <curses.h>

#include "schemas/types.h"

enum {
    ESCAPE_DELAY_MS = 40,
    PASTE_BEGINS = KEY_MAX + 1000,
    PASTE_ENDS,
    DELETE_BYTE = 0x7f,
};

struct Keyboard {
    GString *text; /* a character or a paste, which may come in pieces */
    bool in_paste, text_was_emitted;
};

/* Terminals send these sequences whatever their terminfo entry says. */
static const struct {
    const char *sequence;
    int code;
} SEQUENCES[] = {
    {"\033[1;2A", KEY_SR}, {"\033[1;2B", KEY_SF},     {"\033[a", KEY_SR},          {"\033[b", KEY_SF},
    {"\033[Z", KEY_BTAB},  {"\033[A", KEY_UP},        {"\033[B", KEY_DOWN},        {"\033[C", KEY_RIGHT},
    {"\033[D", KEY_LEFT},  {"\033[H", KEY_HOME},      {"\033[F", KEY_END},         {"\033[1~", KEY_HOME},
    {"\033[4~", KEY_END},  {"\033[201~", PASTE_ENDS}, {"\033[200~", PASTE_BEGINS},
};

static const struct {
    int code, key;
} NAMED_KEYS[] = {
    {KEY_UP, PRESS_UP},
    {KEY_DOWN, PRESS_DOWN},
    {KEY_LEFT, PRESS_LEFT},
    {KEY_RIGHT, PRESS_RIGHT},
    {KEY_SR, PRESS_SHIFT_UP},
    {KEY_SF, PRESS_SHIFT_DOWN},
    {KEY_BTAB, PRESS_SHIFT_TAB},
    {KEY_PPAGE, PRESS_PAGE_UP},
    {KEY_NPAGE, PRESS_PAGE_DOWN},
    {KEY_HOME, PRESS_HOME},
    {KEY_END, PRESS_END},
    {KEY_BACKSPACE, PRESS_BACKSPACE},
    {DELETE_BYTE, PRESS_BACKSPACE},
    {'\b', PRESS_BACKSPACE},
    {KEY_DC, PRESS_DELETE},
    {KEY_ENTER, PRESS_ENTER},
    {'\r', PRESS_ENTER},
};

Keyboard *keyboard_new(void)
{
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    meta(stdscr, TRUE);
    if (!g_getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(SEQUENCES); i++) {
        define_key(SEQUENCES[i].sequence, 0);
        define_key(SEQUENCES[i].sequence, SEQUENCES[i].code);
    }
    Keyboard *keyboard = g_new0(Keyboard, 1);
    keyboard->text = g_string_new(NULL);
    return keyboard;
}

void keyboard_free(Keyboard *keyboard)
{
    g_string_free(keyboard->text, TRUE);
    g_free(keyboard);
}

/* Alt+B and unknown function keys also begin with Escape, and must not interrupt an agent as Escape does. */
static bool is_lone_escape(void)
{
    int next = getch();
    if (next == PRESS_ESCAPE || next > UCHAR_MAX)
        ungetch(next);
    if (next == '[' || next == 'O')
        for (int byte = getch(); byte >= ' ' && byte < '@';)
            byte = getch();
    return next == ERR || next == PRESS_ESCAPE;
}

static bool emit_text(Keyboard *keyboard, int key, KeyPress *press)
{
    keyboard->text_was_emitted = true;
    *press = (KeyPress){key, keyboard->text->str};
    return true;
}

static bool handle_pasted_code(Keyboard *keyboard, int code, KeyPress *press)
{
    if (code == PASTE_ENDS) {
        keyboard->in_paste = false;
        g_autofree char *valid = g_utf8_make_valid(keyboard->text->str, -1);
        g_string_assign(keyboard->text, valid);
        g_string_replace(keyboard->text, "\r\n", "\n", 0);
        g_strdelimit(keyboard->text->str, "\r", '\n');
        return emit_text(keyboard, PRESS_PASTE, press);
    }
    /* One byte past the limit is enough for the input line to refuse the paste. */
    if (code > 0 && code <= UCHAR_MAX && keyboard->text->len <= LIMIT_TEXT_BYTES)
        g_string_append_c(keyboard->text, (char)code);
    return false;
}

/* Input is read as UTF-8 in any locale, as that is what a message must be. */
static bool handle_byte(Keyboard *keyboard, int byte, KeyPress *press)
{
    if ((byte & 0xc0) != 0x80)
        g_string_truncate(keyboard->text, 0);
    g_string_append_c(keyboard->text, (char)byte);
    gunichar letter = g_utf8_get_char_validated(keyboard->text->str, (gssize)keyboard->text->len);
    return g_unichar_validate(letter) && emit_text(keyboard, (int)letter, press);
}

static bool handle_code(Keyboard *keyboard, int code, KeyPress *press)
{
    if (keyboard->in_paste)
        return handle_pasted_code(keyboard, code, press);
    keyboard->in_paste = code == PASTE_BEGINS;
    *press = (KeyPress){.key = code};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMED_KEYS); i++)
        if (NAMED_KEYS[i].code == code) {
            press->key = NAMED_KEYS[i].key;
            return true;
        }
    if (code == PRESS_ESCAPE)
        return is_lone_escape();
    return code < ' ' ? code > 0 : code <= UCHAR_MAX && handle_byte(keyboard, code, press);
}

bool keyboard_read(Keyboard *keyboard, KeyPress *press)
{
    if (keyboard->text_was_emitted)
        g_string_truncate(keyboard->text, 0);
    keyboard->text_was_emitted = false;
    for (int code; (code = getch()) != ERR;)
        if (handle_code(keyboard, code, press))
            return true;
    return false;
}

int64_t key_distance(int key, int page, int64_t rows)
{
    int64_t direction = key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME ? -1 : 1;
    if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        return direction * MAX(page - 1, 1);
    if (key == PRESS_HOME || key == PRESS_END)
        return direction * (rows + 1);
    return key == PRESS_UP || key == PRESS_DOWN ? direction : 0;
}

/* Reading the keys that the user presses, and pasted text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CONTROL(letter) ((letter) - 'a' + 1)

/* A key is a character, or one of these. */
enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_SHIFT_UP,
    PRESS_SHIFT_DOWN,
    PRESS_SHIFT_TAB,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_DELETE,
    PRESS_PASTE,
};

typedef struct {
    int key;
    const char *text; /* set for a printable character or a paste; valid until the next read */
} KeyPress;

typedef struct Keyboard Keyboard;

/* Call this after curses has started. */
Keyboard *keyboard_new(void);
void keyboard_free(Keyboard *keyboard);
/* Returns false when no more input is waiting. */
bool keyboard_read(Keyboard *keyboard, KeyPress *press);

/*
 * Returns how far an arrow, a page key, Home or End moves in a list of `rows` rows, or 0 for any other key.
 */
int64_t key_distance(int key, int page, int64_t rows);

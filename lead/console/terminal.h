/* A full-screen terminal on the main loop. Its modes are restored however the process ends or stops. */
#pragma once

#include "lead/console/keyboard.h"
#include "lead/console/paint.h"

typedef struct Terminal Terminal;

typedef struct {
    void (*pressed)(void *data, const KeyPress *press);
    /* Draws everything; only what differs is sent. */
    void (*draw)(void *data, Area screen);
    void *data;
} TerminalCallbacks;

/* Whether both standard input and output are a terminal that can show a full screen. */
bool terminal_is_present(void);

Terminal *terminal_open(const TerminalCallbacks *callbacks, GError **error);
void terminal_close(Terminal *terminal);

/* Returns after terminal_quit, or when the terminal is gone. */
void terminal_run(Terminal *terminal);
void terminal_quit(Terminal *terminal);
/* Schedules a redraw. Every key press schedules one too. */
void terminal_redraw(Terminal *terminal);
void terminal_ring(void);

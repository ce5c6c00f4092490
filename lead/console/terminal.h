/* The whole terminal, on the main loop. However the process ends or stops, it is given back as it was. */
#pragma once

#include "lead/console/keyboard.h"
#include "lead/console/paint.h"

typedef struct Terminal Terminal;

typedef struct {
    void (*pressed)(void *data, const Press *press);
    /* Draws everything; only what differs is sent. */
    void (*draw)(void *data, Area screen);
    void *data;
} TerminalUser;

/* Whether both standard input and output are a terminal that can show a full screen. */
bool terminal_is_present(void);

Terminal *terminal_open(const TerminalUser *user, GError **error);
void terminal_close(Terminal *terminal);

/* Returns after terminal_quit, or when the terminal is gone. */
void terminal_run(Terminal *terminal);
void terminal_quit(Terminal *terminal);
/* Has it drawn again soon. Each press does so too. */
void terminal_touch(Terminal *terminal);
void terminal_ring(void);

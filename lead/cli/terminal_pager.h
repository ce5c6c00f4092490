/* Sends a command's output through the pager that git would use, such as `less`. */
#pragma once

#include "lead/render/screen.h"

typedef struct {
    Screen screen; /* the pager's input, or the original screen if there is no pager */
    GPid pid;
} TerminalPager;

/* A pager is used only if the screen is a terminal. */
TerminalPager terminal_pager_open(const Screen *screen, Arena *arena);
/* Waits until the user has quit the pager. */
void terminal_pager_close(TerminalPager *pager);

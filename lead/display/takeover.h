/* Lending our terminal to a program that fills it: tmux, or the console. */
#pragma once

#include "lead/invocation.h"

/* Whether all three streams are a terminal that can show a full screen, and we are its foreground job. */
bool takeover_is_possible(void);
/* Returns when the program has ended. A signal that asks us to end ends it, and is left pending. */
void takeover_run(const char *const *argv);

typedef struct Takeover Takeover;

/* The team's console, beside the main loop. `left` is called if it ends by itself. NULL if it cannot start.
 */
Takeover *takeover_console(const Invocation *lead, const char *team, void (*left)(void *data), void *data);
/* Returns when the terminal is ours again. */
void takeover_end(Takeover *takeover);

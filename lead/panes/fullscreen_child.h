/* Lending our terminal to a program that fills it: tmux, or the console. */
#pragma once

#include "lead/core/lead.h"

/* Whether all three streams are a terminal that can show a full screen, and we are its foreground job. */
bool fullscreen_is_possible(void);
/* Returns when the program has ended. A signal that asks us to end ends it, and is left pending. */
void fullscreen_run(const char *const *argv);

typedef struct FullscreenChild FullscreenChild;

/* The team's console, beside the main loop. `left` is called if it ends by itself. NULL if it cannot start.
 */
FullscreenChild *fullscreen_console(const Lead *lead, const char *team, void (*left)(void *data), void *data);
/* Returns when the terminal is ours again. */
void fullscreen_end(FullscreenChild *child);

/* Lending our terminal to a program that fills it: tmux, or the console. */
#pragma once

#include "lead/core/lead.h"

/* Whether all three streams are a terminal that can show a full screen, and we are its foreground job. */
bool fullscreen_is_possible(void);
/* Returns when the program has ended. SIGINT or SIGTERM ends the program, and is left pending for us. */
void fullscreen_run(const char *const *argv);

typedef struct FullscreenChild FullscreenChild;

/*
 * Starts the team's console, while our main loop goes on. `on_closed` is called if the console ends by
 * itself. Returns NULL if it cannot start.
 */
FullscreenChild *fullscreen_console(const Lead *lead, const char *team, void (*on_closed)(void *data),
                                    void *data);
/* Returns when the terminal is ours again. */
void fullscreen_end(FullscreenChild *child);

/* Shows a worker's transcript in its tmux pane. A slow terminal never blocks the shim. */
#pragma once

#include "schemas/types.h"

#define PANE_TERMINAL_VARIABLE "SQUADBUS_MONITOR"

typedef struct PaneTerminal PaneTerminal;

/* Unsets the variable. Returns NULL outside a pane, and the other functions then do nothing. */
PaneTerminal *pane_terminal_open(void);
void pane_terminal_close(PaneTerminal *terminal);
void pane_terminal_show(PaneTerminal *terminal, EntryKind kind, const char *text);

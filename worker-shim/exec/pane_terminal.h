/* Shows a worker's transcript on the terminal of its pane. A terminal that is slow holds nothing up. */
#pragma once

#include "schemas/types.h"

#define PANE_TERMINAL_VARIABLE "SQUADBUS_MONITOR"

typedef struct PaneTerminal PaneTerminal;

/* NULL if we are in no pane; the other functions then do nothing. The variable goes. */
PaneTerminal *pane_terminal_open(void);
void pane_terminal_close(PaneTerminal *terminal);
void pane_terminal_show(PaneTerminal *terminal, EntryKind kind, const char *text);

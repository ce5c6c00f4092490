/* Shows a worker's transcript on the terminal of its pane. A terminal that is slow holds nothing up. */
#pragma once

#include "schemas/types.h"

#define MONITOR_VARIABLE "SQUADBUS_MONITOR"

typedef struct Monitor Monitor;

/* NULL if we are in no pane; the other functions then do nothing. The variable goes. */
Monitor *monitor_open(void);
void monitor_close(Monitor *monitor);
void monitor_show(Monitor *monitor, EntryKind kind, const char *text);

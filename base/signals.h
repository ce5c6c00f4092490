/* Signals as events of the main loop. */
#pragma once

#include <glib.h>

/* Blocks the signal and calls back for each arrival. Returns the id of the source. */
guint signal_watch(int number, void (*arrived)(void *data), void *data);

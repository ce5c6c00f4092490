/* Limits how long the main loop is run while waiting: `while (!done && timeout_wait(&timeout))`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Declare it as `g_auto(Timeout) timeout = {.limit = milliseconds}`. It starts with the first wait. */
typedef struct {
    int64_t limit;
    bool is_over;
    guint timer;
} Timeout;

/* Runs one turn of the main loop. Returns false, without waiting, once the time is up. */
bool timeout_wait(Timeout *timeout);
void timeout_clear(Timeout *timeout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timeout, timeout_clear)

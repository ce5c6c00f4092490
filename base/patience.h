/* A limit on how long the main loop is run for something: `while (!done && patience_wait(&patience))`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Declare it as `g_auto(Patience) patience = {.limit = milliseconds}`. It starts with the first wait. */
typedef struct {
    int64_t limit;
    bool is_over;
    guint timer;
} Patience;

/* Runs one turn of the main loop. Returns false, without waiting, once the time is up. */
bool patience_wait(Patience *patience);
void patience_clear(Patience *patience);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Patience, patience_clear)

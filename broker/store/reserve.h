/*
 * Room on the store's disk that is kept back, so that a team can be stopped and purged when it is full. It
 * grows with the store, because a stop rewrites each task that has not ended.
 */
#pragma once

#include <stdbool.h>

typedef enum {
    RESERVE_NONE,
    /* However often it is released, the other half stays. */
    RESERVE_HALF,
    RESERVE_ALL,
} ReserveShare;

/* Takes as much of the reserve as there is room for. Returns whether it is whole. */
bool reserve_fill(const char *folder);
/* Returns whether that made any room. */
bool reserve_release(const char *folder, ReserveShare share);

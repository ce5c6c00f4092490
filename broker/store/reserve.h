/*
 * Disk space that is held back, so that a team can be stopped and purged when the disk is full. The reserve
 * grows with the store, because a stop rewrites every task that has not ended.
 */
#pragma once

#include "broker/store/store.h"

typedef enum {
    RESERVE_NONE,
    /* Half of the reserve always stays, however often this share is released. */
    RESERVE_HALF,
    RESERVE_ALL,
} ReserveShare;

/* Grows the reserve as far as the disk allows. Returns whether it has its full size. */
bool reserve_fill(const char *folder);
/* A number that changes at each checkpoint, and whenever the journal has grown by a step of the reserve. */
int64_t store_growth_mark(const Store *store);
/* Gives this share of the reserve back to the disk. Returns whether that freed any space. */
bool reserve_release(const char *folder, ReserveShare share);

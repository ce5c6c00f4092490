/* A silent key's lease ends (P6), but not before it has been silent for a lease of running time (P7). */
#pragma once

#include "tests/sim/world.h"

enum {
    /* Of a longer time in which the broker did not run, only this much may count. */
    LONGEST_GAP_MS = 200,
};

void lease_hear(World *world, const char *key);
/* The broker has started, so every lease begins afresh. */
void leases_restart(World *world);
/* For a command that was committed. */
void check_lease_changes(World *world, const Call *call, LeaseChangeList changes);
/* After a tick in which the broker could commit. */
void check_leases_end(const World *world);

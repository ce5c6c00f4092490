/* A model of the shell around the rules: batches, waiting requests, leases, timers and crashes. */
#pragma once

#include "tests/sim/world.h"

/* Sets the world's `broker` and `known`. */
void broker_open(World *world, const char *folder);
void broker_close(World *world);
/* Applies these and whatever is due as one batch, and checks every command. */
void broker_serve(World *world, PacketList requests, Arena *arena);
/* Has the next batch begin a new epoch, as after a restore. */
void broker_plan_epoch(World *world);

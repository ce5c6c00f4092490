/*
 * The leases that tell which hosts and workers are alive. They are kept only in memory, on the broker's
 * running clock.
 */
#pragma once

#include "broker/rules/apply.h"

typedef struct Leases Leases;

Leases *leases_new(void);
void leases_free(Leases *leases);

/* A new lease gets extra time, because its holder has yet to start, or to notice that the broker is back. */
void leases_change(Leases *leases, LeaseChange change, int64_t clock);
void leases_renew(Leases *leases, const char *key, int64_t clock);
TextList leases_lapsed(Leases *leases, int64_t clock, Arena *arena);

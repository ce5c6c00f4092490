/* The shim's own record of its lease, on a clock that keeps running while the machine sleeps. */
#pragma once

#include "client/client.h"

typedef struct LeaseWatch LeaseWatch;

/*
 * Keeps renewing the lease. `changed` is called when the lease runs out, and when it is renewed after that.
 */
LeaseWatch *lease_watch_new(Client *client, int64_t length, void (*changed)(void *data, bool is_valid),
                            void *data);
void lease_watch_free(LeaseWatch *watch);

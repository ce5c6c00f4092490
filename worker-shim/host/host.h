/* The host: it makes the shims that run match those that the broker has placed on it. */
#pragma once

#include "client/client.h"

typedef struct {
    const char *folder; /* its own, whose lock the caller holds */
    ClientOptions client;
    const Premises *premises; /* NULL for a team's local host */
    int64_t capacity;
    /* How long the broker may not know its key yet. */
    int64_t admission_patience;
    /* Called once, when the broker has it online and knows which shims died with the last host. */
    void (*ready)(void *data);
    void *data;
} HostSetup;

/* Until it is signalled. If its key is revoked, it ends all its shims and fails with ERROR_REVOKED. */
bool host_run(const HostSetup *setup, GError **error);

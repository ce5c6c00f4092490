/* The host: it makes the shims that run match those that the broker has placed on it. */
#pragma once

#include "base/options.h"
#include "client/client.h"

typedef struct {
    const char *folder; /* its own, whose lock the caller holds */
    ClientOptions client;
    const HostPolicy *policy; /* NULL for a team's local host */
    int64_t capacity;
    /* How long the broker may not know its key yet. */
    int64_t admission_timeout;
    /* Called once, when the broker has it online and knows which shims died with the last host. */
    void (*ready)(void *data);
    void *data;
} HostSetup;

/* Until it is signalled. If its key is revoked, it ends all its shims and fails with ERROR_REVOKED. */
bool host_run(const HostSetup *setup, GError **error);

extern const Option HOST_OPTIONS[];

/* As a daemon of `lead`'s, for one team: see client/local_host.h. */
bool host_run_local(const char *folder, GError **error);
/* In the foreground, for any team of the broker that it has joined or now joins. */
bool host_run_joined(const Arguments *arguments, GError **error);
/* In the foreground and in this directory, for the one member that the token is for. */
bool host_run_manual(const char *token, GError **error);

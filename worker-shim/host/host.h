/* The host starts and stops shims to match the members that the broker has placed on it. */
#pragma once

#include "base/options.h"
#include "client/client.h"

typedef struct {
    const char *folder; /* the host's folder; the caller holds its lock */
    ClientOptions client;
    const HostPolicy *policy; /* NULL for a team's local host */
    int64_t capacity;
    /* How long to keep trying while the broker does not know the host's key yet. */
    int64_t admission_timeout;
    /* Called once, when the broker has marked this host online, and knows which shims died with the previous
     * host process. */
    void (*ready)(void *data);
    void *data;
    bool only_joins; /* stop as soon as the broker has accepted the host */
} HostSetup;

/* Runs until a signal stops it. If its key is revoked, it ends all its shims and fails with ERROR_REVOKED. */
bool host_run(const HostSetup *setup, GError **error);

extern const Option HOST_OPTIONS[];

/* Runs as a daemon that `lead` has started for one team; see client/local_host.h. */
bool host_run_local(const char *folder, GError **error);
/* Runs in the foreground, for all teams of the broker that this machine has joined or now joins. */
bool host_run_joined(const Arguments *arguments, GError **error);
/* Runs in the foreground and in the current directory, for the one member that the token names. */
bool host_run_manual(const char *token, GError **error);

/* Hosts: their records, their states, and the members that are placed on them. */
#pragma once

#include "broker/rules/core/records.h"

/* A host that has not joined belongs to one team, as its local host or as the host of one manual member. */
static inline bool host_is_joined(const Host *host)
{
    return !host->team;
}

static inline bool host_is_full(const Host *host)
{
    return host->seated >= host->capacity;
}

/* A joined host that is not revoked, or NULL. */
Host *host_named(Context *ctx, const char *name);
/* The last number of each key is a joined host, revoked ones included. */
Scan joined_hosts_scan(void);
/* The second number of each key is a team, and the last a member. */
Scan host_members(const Host *host);

/* Adds the host and registers its key. Returns NULL on failure. */
Host *host_add(Context *ctx, Host draft, const char *invited_by, GError **error);
bool host_add_local(Context *ctx, const char *key, const char *name, GError **error);
/* Call this when the shims that the host should run have changed. */
void host_changed(Context *ctx, Host *host);
int64_t host_lease(Context *ctx, const Host *host);
/* Call this when a team that uses joined hosts begins or ends. */
void hosts_adjust_lease(Context *ctx);

void host_set_reachable(Context *ctx, Host *host, bool reachable);
/* Call this when the host has left (`for_good`), or its lease has run out. */
void host_go_offline(Context *ctx, Host *host, bool for_good);
/*
 * Treats all of the host's shims as lost in one step, so that the scheduler does not give a lost shim's task
 * to another of them.
 */
void host_lose_shims(Context *ctx, const Host *host, const char *reason, bool only_launched);
/* Revokes a joined host's key, and the keys of its workers. */
void host_revoke(Context *ctx, Host *host, const char *reason);
/* Revokes the local hosts on the machine of a revoked lead. That lead's teams go on without those hosts. */
void hosts_revoke_local(Context *ctx, const char *lead_key, const char *reason);
/* Removes an ephemeral host that has stayed away, or a revoked host that has been listed for long enough. */
void host_forget(Context *ctx, Host *host);

void host_place(Context *ctx, Host *host, Member *member);
void host_unplace(Context *ctx, Member *member);
/*
 * Sets whether a placed member is seated, which means that it counts towards its host's and its team's limit.
 */
void host_seat(Context *ctx, Member *member, bool seated);

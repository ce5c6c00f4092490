/* Hosts: their records, their states, and the members that are placed on them. */
#pragma once

#include "broker/rules/core/records.h"

/* Otherwise it belongs to one team: as its local host, or for one manual member. */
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
Scan hosts_joined(void);
/* The second number of each key is a team, and the last a member. */
Scan host_members(const Host *host);

/* Registers the draft's key too. NULL on failure. */
Host *host_add(Context *ctx, Host draft, const char *invited_by, GError **error);
bool host_add_local(Context *ctx, const char *key, const char *name, GError **error);
/* Call it when what the host should run has changed. */
void host_changed(Context *ctx, Host *host);
int64_t host_lease(Context *ctx, const Host *host);
/* Call it when a team that uses joined hosts begins or ends. */
void hosts_adjust_lease(Context *ctx);

void host_set_reachable(Context *ctx, Host *host, bool reachable);
/* It has left, or its lease has run out. */
void host_go_offline(Context *ctx, Host *host, bool for_good);
/* All at once, so that the scheduler gives none of them what another has left. */
void host_lose_shims(Context *ctx, const Host *host, const char *reason, bool only_launched);
/* Its workers lose their keys with it. */
void host_revoke(Context *ctx, Host *host, const char *reason);
/* The same for the local hosts on the machine of a lead that is revoked. Its teams go on without them. */
void hosts_revoke_local(Context *ctx, const char *lead_key, const char *reason);
/* Its deadline has come: an ephemeral host has stayed away, or a revoked one has been listed long enough. */
void host_forget(Context *ctx, Host *host);

void host_place(Context *ctx, Host *host, Member *member);
void host_unplace(Context *ctx, Member *member);
/* Whether a placed member counts towards its host's and its team's limit. */
void host_seat(Context *ctx, Member *member, bool seated);

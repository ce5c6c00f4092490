/* Adding members to a team, interrupting them and shutting them down. */
#pragma once

#include "client/settings.h"
#include "lead/core/lead.h"

typedef struct {
    const char *name;
    MemberSettings overrides;   /* these win over the flags, the settings and the role */
    const SettingsLayer *flags; /* may be NULL */
    Grants grants;              /* besides those of the flags */
    bool manual;                /* the user starts the worker, with the command in Spawned.issued */
    const char *address;        /* where a manual worker reaches the broker; may be NULL */
    bool returns_at_once;       /* without waiting for the member to start */
    int64_t timeout;            /* 0 for a default that covers every attempt to start */
} SpawnRequest;

typedef struct {
    MemberSpec spec; /* also set if the broker refuses the member */
    Member member;
    IssuedInvitation issued;
} Spawned;

/*
 * Adds a member, and returns when it is ready, or cold with a reason. After the time-out the error is
 * ERROR_TIMEOUT, and the member goes on starting.
 */
bool lead_spawn(Lead *lead, const SpawnRequest *request, Spawned *spawned, GError **error);
bool lead_interrupt(Lead *lead, const InterruptTool *request, Member *member, GError **error);
/* Asks the member to exit, and does not wait for its answer. It pins the team. */
bool lead_shut_down(Lead *lead, const MemberShutdown *request, Member *member, GError **error);
/*
 * Waits for the answer to lead_shut_down, and updates `member`. A refusal is ERROR_CONFLICT. `timeout` is 0
 * for none.
 */
bool lead_await_shutdown(Lead *lead, Member *member, int64_t timeout, GError **error);
/*
 * Lets the members' sandboxes reach more network hosts, and warns of each joined host that still forbids one.
 */
bool lead_allow_network(Lead *lead, const NetworkAllow *request, TeamView *team, GError **error);

/*
 * These functions find the records that all rules share. The rules act on the current team, `ctx->team`. A
 * `_get` function takes an id that must exist, and treats a missing record as damage to the store.
 */
#pragma once

#include "base/clock.h"
#include "broker/rules/core/hooks.h"

#define DEFAULT_LEASE (30 * SECOND)

/* The senders and recipients of messages that are not members. */
enum {
    SYSTEM_ID = -1,
    LEAD_ID = 0,
};

Team *team_get(Context *ctx, int64_t id);

static inline Charter *team_charter(Context *ctx)
{
    return record_need(ctx, TEAM_KEY(ctx, TABLE_CHARTER), &CHARTER_TYPE);
}

static inline Host *host_get(Context *ctx, int64_t id)
{
    return record_load(ctx, SHORT_KEY(NO_TEAM, TABLE_HOSTS, id), &HOST_TYPE, ABSENT_IS_DAMAGE);
}

static inline Member *member_get(Context *ctx, int64_t id)
{
    return record_load(ctx, SHORT_KEY(ctx->team->id, TABLE_MEMBERS, id), &MEMBER_TYPE, ABSENT_IS_DAMAGE);
}

static inline Task *task_get(Context *ctx, int64_t id)
{
    return record_load(ctx, SHORT_KEY(ctx->team->id, TABLE_TASKS, id), &TASK_TYPE, ABSENT_IS_DAMAGE);
}

static inline Mailbox *mailbox_get(Context *ctx, int64_t recipient)
{
    return record_load(ctx, SHORT_KEY(ctx->team->id, TABLE_MAILBOXES, recipient), &MAILBOX_TYPE,
                       ABSENT_IS_ZEROED);
}

/* The row lacks the message's receipts; see message_get. */
static inline MessageRow *message_row(Context *ctx, int64_t id, IfAbsent if_absent)
{
    return record_load(ctx, SHORT_KEY(ctx->team->id, TABLE_MESSAGES, id), &MESSAGE_ROW_TYPE, if_absent);
}

static inline MailCounters *mail_counters(Context *ctx, int64_t team)
{
    return record_load(ctx, SHORT_KEY(team, TABLE_MAIL_COUNTERS), &MAIL_COUNTERS_TYPE, ABSENT_IS_ZEROED);
}

static inline Approval *approval_get(Context *ctx, int64_t id)
{
    return record_need(ctx, TEAM_KEY(ctx, TABLE_APPROVALS, id), &APPROVAL_TYPE);
}

static inline Parcel *parcel_get(Context *ctx, int64_t id)
{
    return record_need(ctx, TEAM_KEY(ctx, TABLE_PARCELS, id), &PARCEL_TYPE);
}

/* Scans the live teams. The last number of each key is a team's id. */
static inline Scan live_teams_scan(void)
{
    return scan_all(KEY(NO_TEAM, TABLE_LIVE));
}

static inline bool member_is_leaving(const Member *member)
{
    return member->lifecycle == LIFE_ENDING || member->lifecycle == LIFE_KILLING ||
           member->stopping.shutdown == SHUTDOWN_ASKED || member->stopping.shutdown == SHUTDOWN_AGREED;
}

static inline bool claim_needs_turn(const Claim *claim)
{
    return claim->task && claim->phase != PHASE_WAIT && !claim->rest_end;
}

static inline bool team_is_full(const Team *team)
{
    return team->spec.max_workers && team->seated >= team->spec.max_workers;
}

/*
 * Does the work that the changes so far have left pending: tasks become ready or stuck, members get tasks or
 * are started, and a stop takes its next step. It runs after every write. A handler calls it earlier if its
 * reply should show the outcome. What does not fit in the command's slice is done later.
 */
static inline void team_settle(Context *ctx)
{
    ctx->hooks->settle(ctx);
}

/* The caller's key or, if the caller is a model, the key of the person who admitted it. */
static inline const char *caller_person_key(const Context *ctx)
{
    return ctx->caller.patron ? ctx->caller.patron : ctx->caller.key;
}

/* A lead that is limited to some hosts has only the teams that it created. */
static inline bool caller_may_use(const Context *ctx, const Team *team)
{
    return !ctx->caller.hosts.len || g_strcmp0(team->owner, caller_person_key(ctx)) == 0;
}

/* Returns the lead for whom a task runs if the caller adds or retries it now. */
static inline const char *responsible_lead(const Context *ctx)
{
    return ctx->caller.caller == CALLER_LEAD ? ctx->actor : ctx->team->creator;
}

/* Makes this team the current one, after settling the previous one. It does not return if the team is busy:
 * see unfinished_take_up. */
void team_enter(Context *ctx, int64_t id);
Key team_name_key(Context *ctx, const char *name);
TeamView team_view(Context *ctx, const Team *team);
/* Refuses if the broker cannot take this many more members. */
bool broker_check_member_limit(Context *ctx, int64_t more_members, GError **error);
/* The team's lead agent, or NULL if it has none that can still read mail. */
Member *deputy_of_team(Context *ctx);
/* Whether the calling lead is the one whose machine runs this local host. It is false for a revoked host. */
bool host_is_near(Context *ctx, const Host *host);

/* Looks up a name that a caller gave. The error suggests the nearest name. */
Member *member_find(Context *ctx, const char *name, GError **error);
Key member_name_key(int64_t team, const char *name);
/* Adds an event about the member to the team's log. */
void member_event(Context *ctx, const Member *member, EventKind kind, const char *text);

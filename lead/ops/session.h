/* Sessions: teams that stay warm, and get one task at a time. */
#pragma once

#include "lead/compose/run_draft.h"

/*
 * Compiles an open draft as a session. The session has the blueprint's members, cold and in the user's
 * directory, and none of its tasks. Each domain gets a member, which may be one in reserve.
 */
bool lead_compile_session(Lead *lead, const char *blueprint, RunDraft *draft, GError **error);

/*
 * Adds a task for the member, domain or role that `to` names. If `to` is NULL, the task's words decide; if
 * they cannot, the user is asked, and without a terminal that is ERROR_INVALID. It pins the session.
 */
bool lead_route_task(Lead *lead, TaskSpec spec, const char *to, Task *task, TeamView *team, GError **error);
/* Takes a task back, and gives it to another member. */
bool lead_reroute_task(Lead *lead, int64_t id, const char *to, Task *task, TeamView *team, GError **error);
/* Replaces the session's focus, and asks its warm agents to compact their conversations. */
bool lead_focus(Lead *lead, const char *text, StateFile *file, MemberPage *compacting, GError **error);

/* Asks one agent, or with NULL every agent, to hand its work over to a fresh one. It pins the team. */
bool lead_relay(Lead *lead, const char *name, MemberPage *asked, GError **error);
/*
 * Waits for the relay, and updates `member`. It does not wait for a member with a task, which may take hours.
 */
bool lead_await_relay(Lead *lead, Member *member, GError **error);

/* What the flags of a run mean to a session. */
#pragma once

#include "lead/cli/follow.h"
#include "lead/compose/run_draft.h"

/*
 * After run_draft_open. Refuses the flags that can mean nothing, and forgets the settings that describe one
 * run, such as its plan: those count only as flags.
 */
bool session_terms_read(Invocation *lead, RunDraft *draft, GError **error);
/* Of a compiled session: keeps --on-blocked and --report for its later commands. */
void session_terms_keep(const Invocation *lead, RunDraft *draft);

/* If the team is a session, what it kept stands in for the flags that this command was not given. */
void session_terms_inherit(const Invocation *lead, const TeamView *team, FollowOptions *options);
/* Brings a session's --report up to date. A failure is only noted, as the work itself is done. */
void session_save_report(Invocation *lead, const TeamView *team);

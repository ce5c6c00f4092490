/* A member that must exit is first asked, then terminated, and then killed. */
#pragma once

#include "broker/rules/core/records.h"

/* These three do nothing to a member that has ended. A `forced` request cannot be refused. */
void shutdown_ask(Context *ctx, Member *member, const char *reason, bool forced);
void shutdown_terminate(Context *ctx, Member *member);
void shutdown_kill(Context *ctx, Member *member);
/* Stops a member that cannot go on for a reason that is not its task's fault. The member keeps `reason`. */
void member_dismiss(Context *ctx, Member *member, const char *reason);
/* Takes the next step when the member's time to exit has run out. */
void shutdown_escalate(Context *ctx, Member *member);
/*
 * Call this when the member's turn has ended. A refusal to exit holds only for the turn in which it was made.
 */
void shutdown_after_turn(Context *ctx, Member *member);

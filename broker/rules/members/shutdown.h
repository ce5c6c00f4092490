/* Getting a member to exit: it is asked, then terminated, then killed. */
#pragma once

#include "broker/rules/core/records.h"

/* All of these do nothing to a member that has ended. A `forced` request cannot be refused. */
void shutdown_ask(Context *ctx, Member *member, const char *reason, bool forced);
void shutdown_terminate(Context *ctx, Member *member);
void shutdown_kill(Context *ctx, Member *member);
/* Stops a member that cannot go on, through no fault of its task. It keeps the reason. */
void member_dismiss(Context *ctx, Member *member, const char *reason);
/* Its time is up. */
void shutdown_escalate(Context *ctx, Member *member);
/* Its turn has ended, and with it the reason for any refusal. */
void shutdown_after_turn(Context *ctx, Member *member);

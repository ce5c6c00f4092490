/* Adding members, and what the lead asks about them. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds it cold, or replaces one of that name that has ended. NULL on failure. */
Member *member_declare(Context *ctx, const MemberSpec *spec, GError **error);
/* For a new team: a message does not start the members that these tasks are meant for. */
void members_await_tasks(Context *ctx, NewTaskList tasks);
/* What can be seen to be wrong with it before it is declared. */
bool member_check_spec(Context *ctx, const MemberSpec *spec, GError **error);

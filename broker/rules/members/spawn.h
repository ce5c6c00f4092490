/* Adding members, and the lead's requests to list, inspect and interrupt them. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds a cold member, or replaces an ended member of the same name. Returns NULL on failure. */
Member *member_declare(Context *ctx, const MemberSpec *spec, GError **error);
/*
 * For a new team: keeps messages from starting the members that these tasks are meant for, until a task does.
 */
void members_await_tasks(Context *ctx, NewTaskList tasks);
/* Makes the checks that are possible before the member is added. */
bool member_check_spec(Context *ctx, const MemberSpec *spec, GError **error);

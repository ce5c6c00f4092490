/* Adding members, and the lead's requests to list, inspect and interrupt them. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds a cold member, or replaces an ended member of the same name. Returns NULL on failure. */
Member *member_declare(Context *ctx, const MemberSpec *spec, GError **error);
/*
 * Call this for a new team. A member that one of these tasks is meant for is then started only by a task, and
 * not by a message.
 */
void members_await_tasks(Context *ctx, NewTaskList tasks);
/* Makes the checks that are possible before the member is added. */
bool member_check_spec(Context *ctx, const MemberSpec *spec, GError **error);

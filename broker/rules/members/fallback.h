/* A member goes on with the next of its fallback agents, under the same claim and in the same workspace. */
#pragma once

#include "broker/rules/core/records.h"

bool fallback_check_spec(const MemberSpec *spec, GError **error);
/* False if it has none that can run now. `obstacle` then says why not, unless it has none at all. */
bool fallback_take(Context *ctx, Member *member, const char *cause, const char **obstacle);
/* What its new agent is told of the last one's work. NULL if there was none. */
const EarlierWork *fallback_handover(Context *ctx, const Member *member);

/* The model for its turns on this task. NULL is its agent's default. */
const char *member_task_model(Context *ctx, const Member *member, const TaskSpec *task);
const char *member_next_model(Context *ctx, const Member *member);

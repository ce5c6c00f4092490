/* A member goes on with the next of its fallback agents, under the same claim and in the same workspace. */
#pragma once

#include "broker/rules/core/records.h"

bool fallback_check_spec(const MemberSpec *spec, GError **error);
/*
 * Switches the member to its next usable fallback. If it returns false, `obstacle` says why, unless there are
 * no fallbacks.
 */
bool fallback_take(Context *ctx, Member *member, const char *cause, const char **obstacle);
/* What the member's new agent is told about the previous agent's work, or NULL if there was none. */
const EarlierWork *fallback_handover(Context *ctx, const Member *member);

/* The model for the member's turns on this task. NULL means the agent's default model. */
const char *member_task_model(Context *ctx, const Member *member, const TaskSpec *task);
const char *member_next_model(Context *ctx, const Member *member);

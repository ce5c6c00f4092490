/* A member goes on with the next of its fallback agents, under the same claim and in the same workspace. */
#pragma once

#include "broker/rules/core/records.h"

bool fallback_check_spec(const MemberSpec *spec, GError **error);
/*
 * Switches the member to its next usable fallback. Returns false if it does not switch. If that is because no
 * fallback is usable, `obstacle` says why the last one is not.
 */
bool fallback_switch(Context *ctx, Member *member, const char *cause, const char **obstacle);
/* What the member's new agent is told about the previous agent's work, or NULL if there was none. */
const EarlierWork *fallback_handover(Context *ctx, const Member *member);

/* The model for the member's turns on this task. NULL means the agent's default model. */
const char *member_task_model(Context *ctx, const Member *member, const TaskSpec *task);
/* The model for the member's next turn, whether or not it holds a task. */
const char *member_next_model(Context *ctx, const Member *member);

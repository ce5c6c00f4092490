/* Which model a tier stands for. A table has pairs like `claude.opus`; of two with one name the last counts.
 */
#pragma once

#include "schemas/types.h"

/* TIER_UNSET for the name of a model, and for NULL. */
Tier tier_named(const char *model);
/* In its plainest spelling. */
const char *tier_key(const char *agent, Tier tier, Arena *arena);
/* NULL if the table does not say. */
const char *tier_model(PairList table, const char *agent, Tier tier, Arena *arena);
/* Whether the name has the word, as `claude-opus-4-6` has `opus` and `opusplan` has not. Either may be NULL.
 */
bool model_is_of(const char *model, const char *family);
/* The tier that is named, or else the one whose model, for this agent, is the longest word of the name. */
Tier tier_of_model(PairList table, const char *agent, const char *model, Arena *arena);

/* The model for this member's turns on this task. NULL is its agent's default. */
const char *task_model(PairList table, const MemberSpec *member, const TaskSpec *task, Arena *arena);

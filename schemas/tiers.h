/*
 * Which model a tier stands for. A table maps keys such as `claude.opus` to models. If a key is repeated, the
 * last one counts.
 */
#pragma once

#include "schemas/types.h"

/* Returns TIER_UNSET if `model` is NULL or is not the name of a tier. */
Tier tier_named(const char *model);
/* Returns the table's key for this agent and tier, such as `claude.opus`. */
const char *tier_key(const char *agent, Tier tier, Arena *arena);
/* Returns NULL if the table has no model for this agent and tier. */
const char *tier_model(PairList table, const char *agent, Tier tier, Arena *arena);
/*
 * Whether the model's name has `family` as a whole word: `claude-opus-4-6` has `opus`, but `opusplan` does
 * not. Either may be NULL.
 */
bool model_is_in_family(const char *model, const char *family);
/*
 * Returns the tier that `model` names, or else the tier whose model for this agent is the longest whole-word
 * match in `model`.
 */
Tier tier_of_model(PairList table, const char *agent, const char *model, Arena *arena);

/* Returns the model for this member's turns on this task, or NULL for the agent's default. */
const char *task_model(PairList table, const MemberSpec *member, const TaskSpec *task, Arena *arena);

/*
 * When a member with a worktree ends, its host keeps the agent's conversation in the home. The member
 * continues that conversation if its team is resumed and it runs on the same host.
 */
#pragma once

#include "schemas/types.h"

/* Moves the conversation out of a worker's folder, if it has one. It also removes those kept for too long. */
void kept_conversation_put(const Placement *member, const char *worker_folder);
/* Moves a kept conversation, if there is one, into a worker's folder that does not exist yet. */
void kept_conversation_take(const Placement *member, const char *worker_folder);
/* Removes the conversations of a team's members. */
bool kept_conversations_remove(const char *home, int64_t team, int64_t created_at, GError **error);

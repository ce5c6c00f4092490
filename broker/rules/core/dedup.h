/*
 * Makes a client's writes take effect once and in order. A retry gets the first reply again, until the client
 * acknowledges that reply.
 */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Whether the write is new and next in order. Otherwise, either `error` is set or `reply` is the stored
 * reply.
 */
bool dedup_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error);
/* Stores the reply to a write, and deletes the replies that the client has acknowledged. */
void dedup_record(Store *store, const Command *command, const Reply *reply, Arena *arena);
/* Replaces the stored reply to the command, unless the client has given up on it. */
void dedup_replace_reply(Store *store, const Command *command, const Reply *reply, Arena *arena);
/* Forgets a client that has made no write for a long time, or else sets its timer again. */
void dedup_expire(Context *ctx, const Timer *timer);

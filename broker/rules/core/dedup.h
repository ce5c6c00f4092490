/*
 * Makes a client's writes take effect once and in order. Each reply is stored until the client acknowledges
 * it.
 */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Whether the write is new and next in order. If it is not, either `error` is set or `reply` is the stored
 * reply.
 */
bool dedup_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error);
void dedup_record(Store *store, const Command *command, const Reply *reply, Arena *arena);
void dedup_expire(Context *ctx, const Timer *timer);

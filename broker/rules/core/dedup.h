/* A client's writes take effect once and in order: each reply is kept until the client has it. */
#pragma once

#include "broker/rules/core/records.h"

/* Whether the write is new and next in turn. If not, there is an error, or `reply` is the one it got. */
bool dedup_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error);
void dedup_record(Store *store, const Command *command, const Reply *reply, Arena *arena);
void dedup_expire(Context *ctx, const Timer *timer);

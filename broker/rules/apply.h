/*
 * The broker's rules: one deterministic function of the store and a command. All of this is called within
 * a batch of the store, and nothing may be sent or acted on until that is committed.
 */
#pragma once

#include "broker/rules/core/queries.h"

/* The result lives in the arena. */
void rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena);

/* OP_COUNT if there is none. */
Op op_named(const char *name);

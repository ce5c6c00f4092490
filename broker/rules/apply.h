/*
 * The broker's rules: one deterministic function of the store and a command. The caller must have begun a
 * batch of the store, and must neither send a reply nor act on an effect until the batch is committed.
 */
#pragma once

#include "broker/rules/core/queries.h"

/* The result lives in the arena. */
void rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena);

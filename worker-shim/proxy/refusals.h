/* Explains why a setup, gate or hook failed, if the sandbox's network may be the cause. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Adds the grant unless it is there, or the list is full. Returns whether it did. */
bool refusals_add(TextList *refused, const char *grant, Arena *arena);
/*
 * The proxy never sees connections to the sandbox's own loopback. So this finds the local ports that a failed
 * command's output complains of, and on which something listens outside. Each is `localhost:PORT`.
 */
TextList refusals_of_loopback(const char *output, Arena *arena);
/* A sentence that names the refused hosts, and says how to allow them. */
const char *refusals_describe(TextList refused, Arena *arena);

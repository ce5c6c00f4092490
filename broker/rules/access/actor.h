/* The name under which events and tasks record a caller. */
#pragma once

#include "broker/rules/core/records.h"

/* Only a lead's name has no prefix. No name has a colon, so nobody can pass for a lead. */
const char *actor_name(Context *ctx, const Identity *identity);

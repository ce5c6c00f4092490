/* Runs the `notify` command for notices, side by side, so that one that hangs holds up no other. */
#pragma once

#include "schemas/types.h"

typedef struct Herald Herald;

/* The charter must outlive it. A command is killed when it has run for `patience`. */
Herald *herald_new(const Charter *charter, int64_t patience);
/* Runs the main loop until every command has ended or run out of time. */
void herald_free(Herald *herald);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Herald, herald_free)

/* A command that fails is logged. */
void herald_announce(Herald *herald, const Notice *notice);

/* Tasks from JSON Lines. */
#pragma once

#include "schemas/types.h"

/* An owner must be one of `members`. Errors begin with `FILE:LINE: `. */
bool import_read(const char *file, Bytes text, MemberList members, NewTaskList *tasks, Arena *arena,
                 GError **error);

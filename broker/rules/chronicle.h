/* What a session keeps of its events, in the command that causes them: task notes, decisions and errors. */
#pragma once

#include "broker/rules/context.h"

/* These do nothing for a team that is no session. */
void chronicle_catch_up(Context *ctx);
/* `task` may be 0. */
void chronicle_error(Context *ctx, const char *member, int64_t task, const char *what);

/* What a session keeps of its events, in the command that causes them: task notes, decisions and errors. */
#pragma once

#include "broker/rules/core/records.h"

/* These do nothing for a team that is no session. */
void session_notes_catch_up(Context *ctx);
/* `task` may be 0. */
void session_notes_error(Context *ctx, const char *member, int64_t task, const char *what);

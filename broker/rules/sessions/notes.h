/*
 * The notes that a session keeps in its scratchpad: one for each task, a log of decisions and a log of
 * errors.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Writes the notes for the team's new events. This and session_notes_error do nothing outside a session. */
void session_notes_catch_up(Context *ctx);
/* `task` is 0 if the error concerns no task. */
void session_notes_error(Context *ctx, const char *member, int64_t task, const char *message);

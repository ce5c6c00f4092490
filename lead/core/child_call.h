/*
 * Runs an operation in a child process, for a front end whose main loop may not block.
 *
 * The child is `lead COMMAND --one-call`, with a connection of its own; a plain fork would not do, because
 * libzmq cannot be used after one. The child reads its job from standard input with step_read_job, and prints
 * its answer as one line of JSON. What it writes to standard error is passed on as notes.
 */
#pragma once

#include "base/children.h"
#include "schemas/codec/json.h"

/*
 * Either `error` is set, or `answer` has a "result". `answer` is NULL only if the child ended without
 * answering, and then the error is ERROR_OUTCOME_UNKNOWN. None of the arguments outlives the call.
 */
typedef void (*ChildCallEnded)(void *data, const json_t *answer, const char *notes, const GError *error);

/* `job` is a record as JSON text. Returns the child's pid, or -1 without calling back. */
pid_t child_call_start(Children *children, const char *command, const char *job, ChildCallEnded ended,
                       void *data, GError **error);
/*
 * Makes the answer that the child prints. It takes the reference to `result`, and uses `error` if `result` is
 * NULL.
 */
json_t *child_call_answer(json_t *result, const GError *error);

/*
 * Running a program in a place that another tool makes: a container, or a tmux pane.
 *
 *   caller - wrapper - the tool ... init - program
 *
 * The wrapper stands in for the program: it has the program's descriptors, passes SIGTERM on, and ends as the
 * program did. The tool starts the init end, which calls the wrapper's socket and is handed the descriptors,
 * argv and environment. So the tool sees none of those, and need not make the program our descendant.
 *
 * The init end ends the program if the wrapper dies. What the tool then leaves is in leftovers.h.
 */
#pragma once

#include "base/program.h"
#include "schemas/types.h"

#define EXEC_COMMAND "enclose"
/* Entries of a record: the folder that stands for one enclosure. */
#define RECORD_SOCKET "socket"
#define RECORD_SIGNALS "signals" /* a FIFO, of signal numbers for the init end to send */

/* A path for a new record in a worker's folder. Its last part is fit to name a container. */
const char *exec_new_record(const char *worker_folder, Arena *arena);
/* Makes the program a wrapper of itself, in the arena. The tool gets `tool_environment`. */
void exec_wrap(const ExecJob *job, char **tool_environment, Program *program, Arena *arena);
/* Whether a wrapper stands between us and this descendant, and so will pass SIGTERM on to it. */
bool exec_is_wrapped(pid_t pid);
/* Signals all processes in this worker's enclosures, be they our descendants or not. */
void exec_signal_all(const char *worker_folder, int number);

/* `worker-shim enclose run_tool -- ARGV`, `... container SOCKET`, `... pane SOCKET` and `... sweep FOLDER`.
 */
int exec_run(TextList words, GError **error);

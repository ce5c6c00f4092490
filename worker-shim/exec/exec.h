/*
 * Runs a program in a container or a tmux pane, as if it were an ordinary child process.
 *
 *    caller - wrapper - podman, docker or tmux ... init - program
 *
 * The wrapper stands in for the program: it holds the program's descriptors, forwards SIGTERM, and exits as
 * the program did. The tool (podman, docker or tmux) starts the init process, which connects to the wrapper's
 * socket and receives the descriptors, argv and environment. So the tool sees none of those, and the program
 * need not be our descendant.
 *
 * If the wrapper dies, the init process ends the program. cleanup.h removes what the tool then leaves.
 */
#pragma once

#include "base/program.h"
#include "schemas/types.h"

#define EXEC_COMMAND "enclose"
/* Entries of a record, which is the folder that belongs to one container or pane. */
#define RECORD_SOCKET "socket"
#define RECORD_SIGNALS "signals" /* a FIFO of signal numbers, for the init process to send */

/* A path for a new record in a worker's folder. Its last part is a valid name for a container. */
const char *exec_new_record(const char *worker_folder, Arena *arena);
/* Rewrites the program, in the arena, to run under a wrapper. The tool gets `tool_environment`. */
void exec_wrap(const ExecJob *job, char **tool_environment, Program *program, Arena *arena);
/* Whether a wrapper stands between us and this descendant, and so will forward SIGTERM to it. */
bool exec_is_wrapped(pid_t pid);
/* Signals all processes in this worker's containers and panes, whether or not they are our descendants. */
void exec_signal_all(const char *worker_folder, int number);

/*
 * `worker-shim enclose keep -- ARGV` is the wrapper. `... container SOCKET` and `... pane SOCKET` are the
 * init process, and `... sweep FOLDER` cleans up.
 */
int exec_run(TextList words, GError **error);

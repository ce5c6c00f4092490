/*
 * Running a program in a place that another tool makes: a container, or a tmux pane.
 *
 *   caller - keeper - the tool ... inner - program
 *
 * The keeper stands in for the program: it has the program's descriptors, passes SIGTERM on, and ends as the
 * program did. The tool starts the inner end, which calls the keeper's socket and is handed the descriptors,
 * argv and environment. So the tool sees none of those, and need not make the program our descendant.
 *
 * The inner end ends the program if the keeper dies. What the tool then leaves is in leftovers.h.
 */
#pragma once

#include "base/program.h"
#include "schemas/types.h"

#define ENCLOSE_COMMAND "enclose"
/* Entries of a record: the folder that stands for one enclosure. */
#define RECORD_SOCKET "socket"
#define RECORD_SIGNALS "signals" /* a FIFO, of signal numbers for the inner end to send */

/* A path for a new record in a worker's folder. Its last part is fit to name a container. */
const char *enclosure_new_record(const char *worker_folder, Arena *arena);
/* Makes the program a keeper of itself, in the arena. The tool gets `tool_environment`. */
void enclosure_wrap(const EnclosureJob *job, char **tool_environment, Program *program, Arena *arena);
/* Whether a keeper stands between us and this descendant, and so will pass SIGTERM on to it. */
bool enclosure_holds(pid_t pid);
/* Signals all processes in this worker's enclosures, be they our descendants or not. */
void enclosures_signal(const char *worker_folder, int number);

/* `worker-shim enclose keep -- ARGV`, `... container SOCKET`, `... pane SOCKET` and `... sweep FOLDER`. */
int enclosure_run(TextList words, GError **error);

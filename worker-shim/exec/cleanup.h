/*
 * Removes the containers and tmux servers that are left when a wrapper is killed. Each has a record: a folder
 * that holds the command that removes it.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The folder of the records, within a worker's folder. */
#define WORKER_RECORDS "enclosures"

/* Creates the record. Returns a descriptor whose lock marks the record as in use, or -1. */
int cleanup_record(const char *record, TextList undo, GError **error);
/*
 * Runs the record's command and waits for it. It removes the record on success, and logs a failure. It reaps
 * any child that has exited, so the caller must be watching none.
 */
void cleanup_run(const char *record);

/* The paths of the worker's records. */
TextList cleanup_list(const char *worker_folder, Arena *arena);
/*
 * Cleans up after the records that are not in use. Pass `all` once the worker's processes have been killed.
 */
void cleanup_run_abandoned(const char *worker_folder, bool all);

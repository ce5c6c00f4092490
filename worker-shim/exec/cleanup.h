/* What an enclosure leaves if its wrapper is killed. Each record names a command that removes it. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Below a worker's folder. */
#define WORKER_RECORDS "enclosures"

/* Makes the record. Returns a descriptor that marks it as in use, or -1. */
int cleanup_record(const char *record, TextList undo, GError **error);
/* Runs the record's command, waits, and removes the record if that worked. Otherwise it logs the cause. */
void cleanup_run(const char *record);

/* The paths of the worker's records. */
TextList cleanup_list(const char *worker_folder, Arena *arena);
/* Removes those that are not in use; all of them, once the worker's processes have been killed. */
void cleanup_run_abandoned(const char *worker_folder, bool all);

/*
 * LMDB trusts its file, so a damaged file can crash the process that reads it. The first read is therefore
 * made in a child process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool (*IsolatedJob)(void *state, GError **error);

/*
 * Runs the job in a forked child, so the caller must have no threads. The `size` bytes at `state` are copied
 * back, but memory that the job allocated is not. A crash is reported as damage to the store in `folder`. A
 * child that could not start or was killed gives ERROR_UNREACHABLE.
 */
bool run_isolated(const char *folder, IsolatedJob job, void *state, size_t size, GError **error);

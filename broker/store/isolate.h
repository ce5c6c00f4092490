/* LMDB trusts its file, so a damaged one can crash its reader. A first read is therefore made in a child. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool (*IsolatedJob)(void *state, GError **error);

/*
 * Forks, so the caller must have no threads. The `size` bytes at `state` come back as the job left them, but
 * nothing that it allocated does. A crash is reported as damage to the store in `folder`, and a child
 * that could not be started or was killed as ERROR_UNREACHABLE.
 */
bool run_isolated(const char *folder, IsolatedJob job, void *state, size_t size, GError **error);

/*
 * The user's own git and agents act on a project's `.git` and settings outside any sandbox. A mount protects
 * only those that exist, so those that appear during an agent's turn are renamed afterwards.
 */
#pragma once

#include "schemas/types.h"

/*
 * Creates an empty `.claude` for the sandbox to protect, if the user has Claude Code. That program writes
 * there unasked, so its files would pass for the agent's.
 */
void new_settings_reserve(const char *workspace);
/* Notes which settings the workspace lacks. The note is in the worker's folder, so it outlasts a killed shim.
 */
bool new_settings_note_missing(const char *worker_folder, const char *workspace, GError **error);
/* Renames the noted settings that exist now, and drops the note. Returns a notice for the lead about each. */
TextList new_settings_set_aside(const char *worker_folder, Arena *arena);

/* Changing a file that belongs to the user, who may be editing it too. */
#pragma once

#include "lead/plans/markdown.h"

/* Sets `*revised`, which starts as `text`. It is called again if the file changes meanwhile. */
typedef bool (*Reviser)(void *data, Span text, Span *revised, Arena *arena, GError **error);

/*
 * Replaces the file atomically, following any link, and keeps its mode. A missing file reads as empty. The
 * caller must hold a lock against other leads.
 */
bool file_revise(const char *path, Reviser revise, void *data, GError **error);

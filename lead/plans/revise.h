/* Changing a file that belongs to the user, who may be editing it too. */
#pragma once

#include "lead/plans/markdown.h"

/* Sets `revised`, or leaves it as the text. It is called again if the file changes meanwhile. */
typedef bool (*Reviser)(void *data, Span text, Span *revised, Arena *arena, GError **error);

/*
 * Replaces the file in one step, through any link, and keeps its mode. One that is missing reads as empty.
 * The caller keeps other leads out.
 */
bool file_revise(const char *path, Reviser revise, void *data, GError **error);

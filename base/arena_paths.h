/* Joining, resolving and listing paths. The results live in the arena. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The real path, or NULL if the path does not exist. */
const char *path_resolve(Arena *arena, const char *path);
const char *path_parent(Arena *arena, const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);
/* Whether the path is the folder or lies below it. Only the names are compared, so links are not followed. */
bool path_is_within(const char *path, const char *folder);
/* The real location of each symbolic link on the way to the path. */
TextList path_links(Arena *arena, const char *path);

/* A folder's entries, in no order. A folder that cannot be read has none. */
TextList folder_names(Arena *arena, const char *folder);
TextList folder_paths(Arena *arena, const char *folder);

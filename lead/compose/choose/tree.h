/* The files of the user's project, and which of them a path or a glob means. Paths start from its top. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define TREE_WILDCARDS "*?[{"

typedef struct {
    const char *top;  /* the root of the git repository, or else the working directory */
    const char *here; /* the working directory */
    TextList files;   /* sorted; none that git ignores */
    Arena *arena;
} Tree;

Tree tree_read(const char *directory, Arena *arena);

/* Makes a typed path relative to the top, which itself is "". Returns NULL for a path outside the tree. */
const char *tree_relative_path(const Tree *tree, const char *typed);
bool tree_has(const Tree *tree, const char *path);
/* Adds the file, the folder's files or the glob's matches. Returns how many were added. */
size_t tree_expand(const Tree *tree, const char *path, TextList *files);
/* Sorts the paths, and removes duplicates. */
void paths_sort(TextList *paths);

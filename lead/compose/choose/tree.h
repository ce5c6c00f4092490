/* The files of the user's project, and which of them a path or a glob means. Paths start from its top. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define TREE_WILDCARDS "*?[{"

typedef struct {
    const char *top;  /* of the git repository, or else the directory */
    const char *here; /* the directory */
    TextList files;   /* sorted; none that git ignores */
    Arena *arena;
} Tree;

Tree tree_read(const char *directory, Arena *arena);

/* A path as the user types it in the directory. The top itself is "". NULL if it leads out of the tree. */
const char *tree_place(const Tree *tree, const char *typed);
bool tree_has(const Tree *tree, const char *path);
/* Adds the file, the folder's files or the glob's matches. Returns how many they are. */
size_t tree_expand(const Tree *tree, const char *path, TextList *files);
/* Sorts them, and drops what is repeated. */
void paths_sort(TextList *paths);

/* The files that a piece of work involves. */
#pragma once

#include "lead/compose/choose/file_kinds.h"
#include "lead/compose/choose/tree.h"

typedef struct {
    TextList paths;        /* files, folders and globs, from the tree's top */
    TextList files;        /* every file that the paths mean, sorted, including new ones */
    TextList new_paths;    /* the paths that do not exist yet */
    bool is_count_unknown; /* a new folder or an unmatched glob leaves the number of files unknown */
} Scope;

/* Builds a scope from paths that are relative to the tree's top. */
Scope scope_of(const Tree *tree, TextList paths);
/* Builds a scope from paths as the user typed them. A path outside the tree is refused. */
bool scope_of_typed(const Tree *tree, TextList typed, Scope *scope, GError **error);

/* The words of a goal that look like paths: `auth.py`, `src/auth/`, `Makefile`. */
TextList goal_file_words(const char *goal, Arena *arena);
/*
 * Builds a scope from the result of goal_file_words. A bare name matches every file of that name, unless the
 * working directory has such a file.
 */
Scope scope_of_words(const Tree *tree, const FileKinds *kinds, TextList words);

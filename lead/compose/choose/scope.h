/* The files that a piece of work involves. */
#pragma once

#include "lead/compose/choose/file_kinds.h"
#include "lead/compose/choose/tree.h"

typedef struct {
    TextList paths; /* files, folders and globs, from the tree's top */
    TextList files; /* every file that the paths mean, sorted, including new ones */
    TextList fresh; /* of the paths, those that mean nothing that is there */
    bool is_open;   /* a new folder or an unmatched glob leaves the number of files unknown */
} Scope;

/* From paths that start at the tree's top. */
Scope scope_of(const Tree *tree, TextList paths);
/* From paths as the user types them. One that leads out of the tree is refused. */
bool scope_of_typed(const Tree *tree, TextList typed, Scope *scope, GError **error);

/* The words of a goal that look like paths: `auth.py`, `src/auth/`, `Makefile`. */
TextList goal_file_words(const char *goal, Arena *arena);
/*
 * The scope of such words. A bare name means every file of that name, unless the working directory has one.
 */
Scope scope_of_words(const Tree *tree, const FileKinds *kinds, TextList words);

/* Finds which of several pieces of work wrote the lines of a commit's files. */
#pragma once

#include "git/git.h"

typedef struct Blame Blame;

/* `base` is a commit that none of the work is older than. */
Blame *blame_new(const Git *git, const char *base, const char *commit);
void blame_free(Blame *blame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blame, blame_free)

/*
 * Adds the commits that `tip` has and `known` lack as one piece of work. Add the oldest work first. `id` must
 * not be 0.
 */
bool blame_add_work(Blame *blame, int64_t id, const char *tip, TextList known, GError **error);
/* The files that any of the work has added, changed or deleted. */
TextList blame_files(const Blame *blame);
/* Returns the last work to be added that changed any of these files, or 0. */
int64_t blame_last_change(const Blame *blame, TextList files);
/*
 * Returns the work that wrote most of these lines, or of the whole file if `first` is 0. If no work wrote any
 * of them, it is the work that wrote the nearest line, or else the last one to change the file, or else 0.
 */
int64_t blame_lines(Blame *blame, const char *file, int64_t first, int64_t last);

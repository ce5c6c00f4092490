/* Compares two commits or trees in a mirror, within the limits of schemas/diff.toml. */
#pragma once

#include "git/git.h"
#include "schemas/types.h"

/* Appends the changed files to `diff`. The limits count the files that it already has. */
bool diff_append(const Git *mirror, const char *from, const char *to, int64_t task,
                 const DiffOptions *options, Diff *diff, GError **error);

/*
 * Fetches a pull or merge request, and finds the commit that it is based on. The user's refs are not changed.
 */
#pragma once

#include "git/git.h"

typedef struct {
    const char *base, *tip; /* commits: the request is what `tip` has and `base` lacks */
    TextList notes;         /* for the user: what had to be assumed */
} RequestRange;

/* Looks on `remote` if such a remote exists, else on `upstream` and `origin`, else on all remotes. */
bool request_range_fetch(const Git *git, const char *number, const char *remote, RequestRange *range,
                         GError **error);

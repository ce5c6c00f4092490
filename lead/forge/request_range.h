/*
 * Fetching a pull or merge request, and finding the commit that it is based on. None of the user's refs
 * moves.
 */
#pragma once

#include "git/git.h"

typedef struct {
    const char *base, *tip; /* commits: the request is what `tip` has and `base` lacks */
    TextList notes;         /* for the user: what had to be assumed */
} RequestRange;

/* It looks on `remote` if that is the name of one, else on `upstream` and `origin`, else on any. */
bool request_range_fetch(const Git *git, const char *number, const char *remote, RequestRange *range,
                         GError **error);

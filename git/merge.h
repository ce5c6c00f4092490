/* Merges in a mirror, without a checkout. The same sources give the same commit on any host. */
#pragma once

#include "git/history.h"

typedef struct {
    const char *commit;
    TextList replaces; /* commits that it takes the place of, as after an amend, a rebase or signing */
    bool is_result;    /* it is the result of an earlier merge, and stands for all its sources */
    bool is_pinned;    /* the tip of a branch that must be able to fast-forward to the merge */
} MergeSource;
typedef LIST_OF(MergeSource) MergeSourceList;

typedef struct {
    const char *commit;  /* with conflict markers in it, if there are conflicts */
    TextList parents;    /* the sources that were merged, without those that another contains */
    TextList replayed;   /* the sources whose commits were copied instead */
    TextList replaces;   /* the replayed sources, and the commits that any source replaces */
    TextList conflicted; /* paths of the files with conflicts */
} Merged;

/*
 * The sources must be ordered oldest first. A source that builds on a replaced commit is not merged, because
 * that would bring the replaced commit back. Its own commits are replayed on top of the other sources
 * instead.
 */
bool merge_sources(const Git *mirror, const CommitAuthor *author, MergeSourceList sources, Merged *merged,
                   GError **error);

/* Merging in a mirror, with no files checked out. The same sources give the same commit on any host. */
#pragma once

#include "git/history.h"

typedef struct {
    const char *commit;
    TextList replaces; /* commits that it takes the place of, as after an amend, a rebase or signing */
    bool is_result;    /* of an earlier merge, so it stands for all that went into it */
    bool is_pinned;    /* the tip of a branch that must be able to fast-forward to the merge */
} MergeSource;
typedef LIST_OF(MergeSource) MergeSourceList;

typedef struct {
    const char *commit;  /* with conflict markers in it, if there are conflicts */
    TextList parents;    /* those of the sources that it contains, and that no other does */
    TextList replayed;   /* those that it has copies of instead */
    TextList replaces;   /* those, and what its sources replace */
    TextList conflicted; /* files */
} Merged;

/*
 * The sources come oldest first. One that builds on a replaced commit is not merged, which would bring that
 * commit back: its own commits are replayed on top of the others.
 */
bool merge_sources(const Git *mirror, const Signature *by, MergeSourceList sources, Merged *merged,
                   GError **error);

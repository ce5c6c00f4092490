/* Which of the commits that go into a merge are merged, and which must be replayed instead. */
#pragma once

#include "git/git.h"

typedef struct {
    const char *commit;
    TextList replaces; /* commits that it takes the place of, as after an amend, a rebase or signing */
    bool is_result;    /* of an earlier merge, so it stands for all that went into it */
    bool is_pinned;    /* the tip of a branch that must be able to fast-forward to the merge */
} MergeSource;
typedef LIST_OF(MergeSource) MergeSourceList;

typedef struct {
    TextList sound;    /* the tips that can be merged as they are */
    TextList stale;    /* those that build on a replaced commit */
    TextList replaced; /* what the sources take the place of */
} SortedSources;

/* The sources come oldest first. */
bool sources_sort(const Git *mirror, MergeSourceList sources, SortedSources *sorted, GError **error);
/* Adds to `lacking` those of the commits that the mirror has and `tip` does not contain. */
bool sources_find_lacking(const Git *mirror, const char *tip, TextList commits, TextList *lacking,
                          GError **error);

/* Merging a team's accepted work, and bringing a user's branch up to the result. */
#pragma once

#include "lead/ops/code/branches.h"
#include "lead/ops/wait.h"

typedef struct {
    WaitCause cause;
    bool is_merged;
    TextList gained; /* the files that have changed in the user's branch */
} MergeEnd;

typedef struct {
    const char *into; /* a branch of the user's that is merged too, and then gets the result; may be NULL */
    /* Without `into`: a commit in the user's repository that is merged too. It may be NULL. */
    const Parcel *with;
    bool squashes;       /* the result becomes one commit */
    const char *message; /* for that commit; NULL for a summary of the team's commits */
} MergeGoal;

/* Has the team merge its work if that is needed, and waits. `team` is kept up to date. */
bool lead_merge(Lead *lead, TeamView *team, MergeGoal goal, WaitOptions options, MergeEnd *end,
                GError **error);
/* Whether some accepted work is not in the result. */
bool merge_is_due(const Branches *branches);
/* Waits for a merge task that already exists. */
bool merge_await(Lead *lead, TeamView *team, int64_t id, WaitOptions options, MergeEnd *end, GError **error);

/* Says whether the branch has `result`, which may be NULL. It fails if the repository has no such branch. */
bool merge_branch_has(Lead *lead, const TeamView *team, const char *into, const Parcel *result, bool *has,
                      GError **error);
/* Makes a merge that a person has approved. It refuses if there is more work than they were shown. */
bool merge_approved(Lead *lead, const MergeInto *into, GError **error);

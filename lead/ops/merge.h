/* Merging a team's accepted work, bringing a user's branch up to the result, and opening a pull request. */
#pragma once

#include "lead/forge/forge.h"
#include "lead/ops/code/branches.h"
#include "lead/ops/wait.h"

typedef struct {
    WaitCause cause;
    bool is_merged;
    TextList gained; /* the files that have changed in the user's branch */
} MergeEnd;

/*
 * Has the team merge its work if that is needed, and waits. If `into` is not NULL, that branch is merged too,
 * and then gets the result. `team` is kept up to date.
 */
bool lead_merge(Lead *lead, TeamView *team, const char *into, WaitOptions options, MergeEnd *end,
                GError **error);
/* Waits for a merge task that already exists. */
bool merge_await(Lead *lead, TeamView *team, int64_t id, WaitOptions options, MergeEnd *end, GError **error);

/* Says whether the branch has `result`, which may be NULL. It fails if the repository has no such branch. */
bool merge_branch_has(Lead *lead, const TeamView *team, const char *into, const Parcel *result, bool *has,
                      GError **error);
/* Makes a merge that a person has approved. It refuses if there is more work than they were shown. */
bool merge_approved(Lead *lead, const MergeInto *into, GError **error);

typedef struct {
    const char *remote; /* NULL for origin */
    const char *base;   /* NULL or empty for the branch that the team started from */
    bool creates;       /* without this, the text is only written, and nothing is pushed */
    /* Writes the text. The caller passes pull_request_write, as operations may not use lead/render. */
    bool (*write)(Lead *lead, const TeamView *team, const Forge *forge, PullRequest *request, GError **error);
} PullRequestOptions;

/* Writes the pull request for the chosen team's branch. With `creates`, it also pushes and opens it. */
bool lead_pull_request(Lead *lead, const PullRequestOptions *options, PullRequest *request, GError **error);

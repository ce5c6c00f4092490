/* Writing a team's pull request, opening it, and keeping its branch and text up to date. */
#pragma once

#include "lead/forge/pull.h"
#include "lead/ops/code/squash.h"
#include "lead/ops/merge.h"

/* The facts from which a pull request's title and body are written. */
typedef struct {
    const TeamView *team;
    const Forge *forge; /* of an unknown kind if the repository has no such remote */
    ChangeSummary change;
} PullFacts;

typedef struct {
    const char *remote; /* NULL for the remote of the team's request, or else origin */
    const char *base;   /* NULL or empty for the branch that the team started from */
    const char *title;  /* NULL to keep the request's title, or to make one */
    bool creates;       /* without this, the text is only written, and nothing is pushed */
    bool is_draft;
    WaitOptions wait; /* for a merge with commits that others have pushed to the branch */
    /* Writes the text. The caller passes pull_request_write, as operations may not use lead/render. */
    bool (*write)(Lead *lead, const PullFacts *facts, PullRequest *request, GError **error);
} PullRequestOptions;

/*
 * Writes the pull request for the chosen team's branch. With `creates`, it also pushes the branch, and opens
 * the request or updates the one that is open.
 */
bool lead_pull_request(Lead *lead, const PullRequestOptions *options, PullRequest *request, GError **error);

/* The declarations below are shared with pull_watch.c and pull_feedback.c. */

/* A team with its request, as the broker, the user's repository and the forge have them now. */
typedef struct {
    Lead *lead;
    const PullRequestOptions *options;
    TeamView team;
    Project project;
    Forge forge;
    Branches branches;
    PullState state; /* `number` is 0 if the team has no request on this forge */
    Pull pull;
} TeamPull;

/* Fetches the chosen team, and finds its repository and forge. */
bool team_pull_find(Lead *lead, const PullRequestOptions *options, TeamPull *team_pull, GError **error);
/* Stores `state` in the broker. `change` may add a question. */
bool team_pull_save(TeamPull *team_pull, PullSet change, GError **error);
/* Brings the team's result to the user's repository, signed if need be, and fails if there is none. */
bool team_pull_read_result(TeamPull *team_pull, GError **error);
/*
 * Fetches the request's branch. Sets `theirs->commit` if the local commit `ours` must first be merged with
 * what others have pushed there, and `tip` to the branch's commit, or NULL if the branch is gone.
 */
bool team_pull_compare(TeamPull *team_pull, const char *ours, const char **tip, Parcel *theirs,
                       GError **error);
/* Pushes a commit to the open request, and rewrites the request's text unless a person has edited it. */
bool team_pull_update(TeamPull *team_pull, const char *commit, PullRequest *request, GError **error);

/*
 * Working through a backlog. Each pass looks at the items, their teams and the target, and takes the next
 * steps. All state is in the broker and in git, so the process may be killed at any moment.
 */
#pragma once

#include "lead/compose/run_draft.h"
#include "lead/ops/pull_request.h"

typedef struct {
    const SettingsLayer *flags; /* the flags of each item's run */
    const char *blueprint;      /* NULL to choose one for each item, as `launch` does */
    const char *into;           /* NULL for squad/backlog */
    /* If this is not NULL, each item becomes a pull request, and there is no merge queue. */
    const PullRequestOptions *pull_requests;
    int64_t jobs;        /* how many items may run at once; 0 for the default */
    bool watches;        /* the run never ends by itself, and keeps adding labelled issues */
    int64_t every;       /* the time between polls for issues; 0 for the default */
    TextList labels;     /* the labels of the issues to add; if empty, those that the backlog remembers */
    const char *remote;  /* the remote whose forge has the issues; NULL for origin */
    bool waits_for_user; /* the run does not end while an item waits for an approval */
} BacklogOptions;

/*
 * Compiles and checks the next item's team, as a sample for the user to confirm. The draft's reasons also say
 * what the whole run will do. Nothing is changed.
 */
bool lead_backlog_propose(Lead *lead, const BacklogOptions *options, RunDraft *draft, GError **error);
/*
 * Returns when nothing more can happen without the user, and asks no question meanwhile. It fails if a step
 * keeps failing, but only after all other work has ended.
 */
bool lead_backlog_run(Lead *lead, const BacklogOptions *options, GError **error);

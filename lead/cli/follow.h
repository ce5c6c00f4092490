/* Following a team to its report. The run does not depend on it: `lead` may die at any moment. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    const char *report_path; /* --report, or NULL */
    bool wait_when_blocked;  /* --on-blocked wait */
    bool quiet;              /* --quiet: the report is not printed if all is well */
    int64_t timeout;         /* for the following, not for the team; 0 for none */
    IntList tasks;           /* only these; all if empty */
    bool bystander;          /* signals end this process and leave the team alone */
    Display display;         /* --display; if unset, as the settings say, unless a bystander */
} FollowOptions;

/* Before the team is submitted: refuses a --report that could not be written. */
bool follow_options_check(const FollowOptions *options, GError **error);
/* Just before the team is submitted: a Ctrl-C from now on is kept for follow_team. */
void follow_hold_signals(void);

/*
 * Waits until the tasks can go no further and, if the team ends by itself, until its processes are gone.
 * Then prints the report, and sets `lead->status`.
 */
bool follow_team(Invocation *lead, const TeamView *team, const FollowOptions *options, GError **error);

/* For a team that was told to stop. Prints the team once it is archived, or the report if it is blocked. */
bool follow_stop(Invocation *lead, const TeamView *team, const FollowOptions *options, GError **error);

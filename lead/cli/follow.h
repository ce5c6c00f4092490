/* Following a team to its report. The run does not depend on this: `lead` may be killed at any moment. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    const char *report_path; /* --report, or NULL */
    bool wait_when_blocked;  /* --on-blocked wait */
    bool quiet;              /* --quiet: the report is not printed if all is well */
    int64_t timeout;         /* for the following, not for the team; 0 for none */
    IntList tasks;           /* only these; all if empty */
    bool only_watches;       /* signals end this process and leave the team alone */
    Display display;         /* --display; if unset, the settings decide, unless `only_watches` */
} FollowOptions;

#define REPORT_OPTION                                                                                        \
    {                                                                                                        \
        "report", "FILE", "Also write the report there: .html, .md, .json, or else text", 0                  \
    }
#define ON_BLOCKED_OPTION                                                                                    \
    {                                                                                                        \
        "on-blocked", "exit|wait", "If an approval is needed and there is no terminal: exit 6, or wait", 0   \
    }

/* --timeout, --on-blocked and --report. A command may offer only some of them. */
extern const OptionGroup FOLLOW_OPTIONS;

bool follow_flags_read(const Invocation *cli, FollowOptions *options, GError **error);

/*
 * Waits until the tasks can go no further and, if the team ends by itself, until its processes are gone. Then
 * it prints the report, and sets `cli->status`.
 */
bool follow_team(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error);

/* For a team that was told to stop. Prints the team once it is archived, or the report if it is blocked. */
bool follow_stop(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error);

/* If the team is a session, the flags that it was opened with stand in for those that this command lacks. */
void follow_inherit_options(const Invocation *cli, const TeamView *team, FollowOptions *options);
/* Brings a session's --report up to date. A failure is only noted, as the work itself is done. */
void session_save_report(Invocation *cli, const TeamView *team);

/*
 * Following a team until its report is printed. The run does not depend on the follower, so `lead` may be
 * killed at any moment.
 */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/ops/wait.h"

typedef struct {
    const char *report_path;    /* --report, or NULL */
    bool wait_when_blocked;     /* --on-blocked wait */
    bool quiet;                 /* --quiet: the report is not printed if all is well */
    int64_t timeout;            /* limits the wait, and not the team; 0 for none */
    IntList tasks;              /* the tasks to wait for; all if empty */
    bool leaves_team_on_signal; /* signals end this process and leave the team alone */
    Display display;            /* --display; if unset, the settings decide, unless `leaves_team_on_signal` */
} FollowOptions;

#define REPORT_OPTION                                                                                        \
    {                                                                                                        \
        "report", "FILE", "Also write the report there: .html, .md, .json, or else text", 0                  \
    }
#define ON_BLOCKED_OPTION                                                                                    \
    {                                                                                                        \
        "on-blocked", "exit|wait", "If an approval is needed and there is no terminal: exit 6, or wait", 0   \
    }

/* --timeout, --on-blocked, --report and --display. A command may offer only some of them. */
extern const OptionGroup FOLLOW_OPTIONS;

bool follow_flags_read(const Invocation *cli, FollowOptions *options, GError **error);

/*
 * Waits until the tasks can go no further and, if the team ends by itself, until its processes are gone. Then
 * it prints the report, and sets `cli->status`.
 */
bool follow_team(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error);

/*
 * Waits for a team that was told to stop. Prints the team once it is archived, or the report if the wait ends
 * earlier.
 */
bool follow_stop(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error);

/*
 * If the team is a session and this command has no --on-blocked, uses the value that the session was opened
 * with.
 */
void follow_inherit_options(const Invocation *cli, const TeamView *team, FollowOptions *options);
/* Brings a session's --report up to date. A failure is only noted, as the work itself is done. */
void session_save_report(Invocation *cli, const TeamView *team);
/* After WAIT_ABANDONED, says how to follow the team again, and sets the exit status. */
void follow_note_detached(Invocation *cli, const WaitEnd *end);

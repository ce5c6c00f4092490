/* Waiting for a team. Meanwhile its local host is kept running, and the front end may show progress. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    TeamWait until;
    int64_t timeout; /* 0 for none */
    /*
     * Ctrl-C stops the team. A second Ctrl-C, or SIGTERM, cancels the team. A third, or SIGHUP, ends only the
     * wait.
     */
    bool signals_stop_team;
    bool in_console; /* the front end is asked to show the console, and not progress lines */
    bool quiet;      /* shows no messages, and no note about a gate that already fails on the base commit */
    /*
     * If set, this is called several times a second, and the front end shows no progress of its own. It may
     * block. If it fails, the wait ends.
     */
    bool (*poll)(void *data, GError **error);
    void *data;
} WaitOptions;

typedef enum {
    WAIT_IN_PROGRESS,
    WAIT_REACHED,
    WAIT_BLOCKED,
    WAIT_TIMED_OUT,
    WAIT_ABANDONED, /* a signal ended the wait, and the team may still be running */
} WaitCause;

typedef struct {
    WaitCause cause;
    int signal;    /* the cause of WAIT_ABANDONED */
    TeamView team; /* as it was when the wait ended, except after WAIT_ABANDONED; in the lead's arena */
} WaitEnd;

/* What a front end sees of a wait that is under way. */
struct WaitState {
    const TeamView *team;
    const WaitOptions *options;
    const WaitEnd *end;
};

/* The lead must be pinned to the team. Afterwards, signals have their usual effect again. */
bool lead_wait(Lead *lead, const TeamView *team, const WaitOptions *options, WaitEnd *end, GError **error);
/* Call this just before a team is submitted: a Ctrl-C from now on is kept for lead_wait. */
void wait_hold_signals(void);

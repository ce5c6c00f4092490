/* Waiting for a team, with progress on standard error, until something ends the wait. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    TeamWait until;
    int64_t timeout; /* 0 for none */
    /* Ctrl-C stops the team; a second, or SIGTERM, cancels it; a third, or SIGHUP, leaves. */
    bool in_charge;
    bool in_console; /* the console has the terminal, until the user leaves it */
    bool quiet;      /* no notice of a gate that fails on the base */
} WaitOptions;

typedef enum {
    WAIT_UNENDED,
    WAIT_REACHED,
    WAIT_BLOCKED,
    WAIT_TIMED_OUT,
    WAIT_LEFT,
} WaitCause;

typedef struct {
    WaitCause cause;
    int signal;    /* that made us leave */
    TeamView team; /* at that moment, unless we left; in the invocation's arena */
} WaitEnd;

/* The invocation is pinned to the team. Afterwards, signals have their usual effect again. */
bool lead_wait(Invocation *lead, const TeamView *team, const WaitOptions *terms, WaitEnd *end,
               GError **error);

/* Waiting for a team, with progress on standard error, until something ends the wait. */
#pragma once

#include "lead/invocation.h"

typedef struct {
    TeamWait until;
    int64_t timeout; /* 0 for none */
    /* Ctrl-C stops the team; a second, or SIGTERM, cancels it; a third, or SIGHUP, leaves. */
    bool in_charge;
    bool in_console; /* the console has the terminal, until the user leaves it */
    bool quiet;      /* no notice of a gate that fails on the base */
} VigilTerms;

typedef enum {
    VIGIL_UNENDED,
    VIGIL_REACHED,
    VIGIL_BLOCKED,
    VIGIL_TIMED_OUT,
    VIGIL_LEFT,
} VigilCause;

typedef struct {
    VigilCause cause;
    int signal;    /* that made us leave */
    TeamView team; /* at that moment, unless we left; in the invocation's arena */
} VigilEnd;

/* The invocation is pinned to the team. Afterwards, signals have their usual effect again. */
bool vigil_keep(Invocation *lead, const TeamView *team, const VigilTerms *terms, VigilEnd *end,
                GError **error);

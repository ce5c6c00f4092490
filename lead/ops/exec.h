/* Running one program on many hosts, as a team that has a `shell` member and a task for each host. */
#pragma once

#include "lead/ops/wait.h"

typedef struct {
    TextList hosts; /* a selector; empty for this machine */
    TextList argv;
    int64_t serial;   /* how many hosts run it at a time; 0 for all */
    int64_t max_fail; /* with `serial`, how many hosts may fail before the rest are skipped */
    int64_t timeout;  /* on each host; 0 for the default */
    int64_t lease;    /* 0 for the default */
} ExecRequest;

typedef struct {
    const char *host;
    bool is_final; /* the fields below are set */
    bool has_started;
    TaskResult end; /* `error` also says why a host was skipped */
} ExecResult;

typedef LIST_OF(ExecResult *) ExecResults;

/* Gets the results that have become final since the last call, in order of name. It may block. */
typedef bool (*ExecListener)(void *data, ExecResults fresh, GError **error);

typedef struct {
    TeamView team;
    ExecResults results; /* one for each host, in order of name */
    WaitEnd end;
} Exec;

/* Once this has returned, the broker runs the rest, even if this process is killed. */
bool lead_exec_start(Lead *lead, const ExecRequest *request, Exec *exec, GError **error);
/* Waits for the team's end, unless a signal abandons the wait. `listener` may be NULL. */
bool lead_exec_follow(Lead *lead, Exec *exec, ExecListener listener, void *data, GError **error);
/* Returns the exact bytes of a host's standard output or error, or NULL on failure. */
GBytes *lead_exec_output(Lead *lead, const ExecResult *result, bool of_errors, GError **error);
/* Erases the team unless the user named it, and the teams that killed commands left more than a day ago. */
bool lead_exec_clean_up(Lead *lead, const Exec *exec, GError **error);

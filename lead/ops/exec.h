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
    const char *host, *member;
    size_t previewed_bytes;
    bool is_final; /* the fields below are set */
    bool has_started;
    TaskResult end; /* `error` also says why a host was skipped */
} ExecResult;

typedef LIST_OF(ExecResult *) ExecResults;

/* Either callback may be NULL, and may block. */
typedef struct {
    /* Gets the results that have become final since the last call, in order of name. */
    bool (*results)(void *data, ExecResults fresh, GError **error);
    /* Gets the start of the first host's output as it is written, with both streams mixed. */
    bool (*preview)(void *data, const char *text, GError **error);
    void *data;
} ExecListener;

typedef struct {
    TeamView team;
    ExecResults results; /* one for each host, in order of name */
    WaitEnd end;
} Exec;

/* Once this has returned, the broker runs the rest, even if this process is killed. */
bool lead_exec_start(Lead *lead, const ExecRequest *request, Exec *exec, GError **error);
/* Waits for the team's end, unless a signal abandons the wait. */
bool lead_exec_follow(Lead *lead, Exec *exec, ExecListener listener, GError **error);
/* Returns the exact bytes of a host's standard output or error, or NULL on failure. */
GBytes *lead_exec_output(Lead *lead, const ExecResult *result, bool of_errors, GError **error);
/* Erases the team unless the user named it, and the teams that killed commands left more than a day ago. */
bool lead_exec_clean_up(Lead *lead, const Exec *exec, GError **error);

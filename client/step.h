/* Work that blocks runs in a child, `worker-shim step NAME`, so that a daemon never waits. */
#pragma once

#include "base/program.h"
#include "client/client.h"

/*
 * These are exit statuses of steps. `checks` exits with STEP_VETOED when a check vetoes, and its output is
 * then the feedback.
 */
enum {
    STEP_VETOED = 2,
    STEP_CONFLICTED = 3, /* `prepare`: the commits that a task starts from do not merge */
};

/* The program `worker-shim COMMAND [NAME]`, with the job on its standard input. It lives in the arena. */
Program step_program(const char *command, const char *name, const RecordType *type, const void *job,
                     Arena *arena);
/* The program for one of the steps that move commits. It connects with this client's credentials. */
Program code_step_program(const char *name, const Client *client, CodeJob job, Arena *arena);
/* Reads the job, in the child. */
bool step_read_job(const RecordType *type, void *job, Arena *arena, GError **error);

/* Sets the variables in a g_malloc'd environment, and returns the new environment. */
char **environment_with(char **environment, PairList variables);

/* The commands of the team's hooks for this event. */
TextList hooks_for(const Charter *charter, HookEvent event, Arena *arena);
/* Returns the words by which feedback names a check, such as "the gate `make test`". */
const char *check_title(const char *kind, const char *command, Arena *arena);
/*
 * Runs the checks and waits. A veto is ERROR_VETOED, whose message is the feedback. `notes` gets any other
 * output.
 */
bool checks_run(const CheckJob *job, const char **notes, Arena *arena, GError **error);

/* Running the user's own ssh against servers, and remembering how each was reached. */
#pragma once

#include "base/children.h"
#include "lead/core/lead.h"

typedef LIST_OF(SshTarget) SshTargets;

/* Reads `[USER@]HOST` or `ssh://[USER@]HOST[:PORT]`. The target is named after HOST. */
SshTarget ssh_target_parse(const char *destination, Arena *arena);
/* The target's name is NULL if none was saved. */
SshTarget ssh_target_load(const Lead *lead, const char *name);
bool ssh_target_save(const Lead *lead, const SshTarget *target, GError **error);
/* The target's tunnel, if it has one, ends soon afterwards. */
void ssh_target_forget(const Lead *lead, const char *name);

/* Builds the ssh command that runs `command` on the server. `options` ends with NULL, and may be NULL. */
Program ssh_program(const SshTarget *target, const char *const *options, const char *command, Arena *arena);
/* Builds the input for the server's `sh`: data/ssh/host.sh, and then a call of one of its functions. */
const char *ssh_script(const char *const *call, Arena *arena);

typedef struct {
    Program program;
    const char *input_path; /* a file for standard input, in place of the program's `input` */
    char *output;           /* both streams, once the program has ended */
    bool succeeded;
} SshCall;

typedef LIST_OF(SshCall *) SshCalls;

/* Runs the calls, several at a time, until all have ended. */
void ssh_run_all(SshCalls calls, Arena *arena);

/*
 * Connects the user's terminal to a program in the sandbox of a member that runs on this machine.
 *
 * The program never gets the user's terminal, on which it could type commands for the user's shell. We make a
 * new pseudo-terminal, send its slave side and a TerminalRequest to the socket of the member's shim, and copy
 * bytes between the two terminals. The shim writes a newline when the program has started, and a TerminalEnd
 * when it has ended. If the connection closes first, the shim ends the program. If our input or output is
 * redirected, the program gets two pipes instead, as a terminal would change the bytes and start pagers.
 */
#pragma once

#include "schemas/types.h"

/* Entries of a worker's folder, which no sandbox shows. The label is a link whose text is TEAM/MEMBER. */
#define WORKER_TERMINAL_SOCKET "terminal.sock"
#define WORKER_LABEL "label"

/* The descriptors that go to the shim. */
typedef struct {
    int input, output; /* of the program */
    int request;       /* a file with a TerminalRequest as JSON */
} TerminalFds;

/*
 * Returns when the program has ended, with its exit status in `status`. `team` may be NULL if only one
 * running member has this name. The request's `variables` are filled in here.
 */
bool member_terminal_run(const char *home, const char *team, const char *member, TerminalRequest request,
                         int *status, GError **error);

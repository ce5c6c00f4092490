/*
 * A keeper lets the daemons that a command starts live on. The keeper is the command's parent, and the
 * subreaper of its orphans.
 *
 * If the command exits by itself and leaves processes, the keeper takes the name KEEPER_NAME and stays until
 * the last of them has exited. Every process below it that has left the command's session is a daemon, which
 * process_tree.h spares. The keeper reads and drops their output, so that none gets SIGPIPE.
 *
 * A keeper that gets SIGTERM before that keeps nothing. It waits for all its children, and exits.
 *
 * A fork costs as much as a short command, so a keeper whose command has left nothing can take another
 * command.
 */
#pragma once

#include "base/program.h"

#define KEEPER_COMMAND "keep"

enum {
    KEEPER_LIST_BYTES = 512,
};

/* A keeper sends this report unless its exit code is enough. A list entry looks like "nginx (pid 71)". */
typedef struct {
    int status;   /* the command's status, as waitpid gives it */
    bool is_free; /* the keeper waits for another command */
    char daemons[KEEPER_LIST_BYTES];
    char background[KEEPER_LIST_BYTES]; /* the processes that are still in the session */
} KeeperReport;

/* Both ends of the pipes for standard output and error. The two pipes may be the same one. */
typedef struct {
    int writers[2], readers[2];
} KeeperPipes;

/* A keeper that is not running has the id 0. */
typedef struct {
    pid_t pid;
    int socket; /* its reports arrive here */
} Keeper;

/*
 * Starts the program, with no input, under this free keeper or else a new one. Unless the report says that
 * the keeper is free, the caller must close the socket once it has read the report, and the output up to
 * then.
 */
bool keeper_start(Keeper *keeper, const Program *program, const KeeperPipes *pipes, GError **error);
/* Kills and reaps a free keeper, if it is running. */
void keeper_end(Keeper *keeper);
/* The body of `worker-shim keep STATUS SESSION`, which a keeper becomes if it has processes to keep. */
void keeper_stay(int status, pid_t session);

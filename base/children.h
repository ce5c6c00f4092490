/*
 * A daemon's child processes, watched on the main loop. The daemon becomes a subreaper, so it also inherits
 * their orphans.
 */
#pragma once

#include "base/keeper.h"

typedef struct Children Children;

typedef enum {
    STREAM_OUTPUT,
    STREAM_ERRORS,
} ChildStream;

typedef struct {
    /* Receives the child's output. If this is NULL, the child writes to our standard error. */
    void (*output)(void *data, ChildStream stream, const char *bytes, size_t size);
    /*
     * Called once all of the child's output has been passed on. The output of processes that it left running
     * is dropped.
     */
    void (*exited)(void *data, int status);
    void *data;
    bool merge_streams;
    /* Called in place of `exited` if children_free comes first. It may be NULL. */
    void (*abandoned)(void *data);
    bool is_independent; /* it is no part of the work of a child that was started earlier */
    /*
     * If this is set, the program runs under a keeper, and `output` must be set too. It is called before
     * `exited` if the keeper has sent a report.
     */
    void (*kept)(void *data, const KeeperReport *report);
} ChildWatcher;

/* `reaped`, which may be NULL, is called after each round of exits, those of orphans included. */
Children *children_new(void (*reaped)(void *data), void *data);
void children_free(Children *children);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Children, children_free)

/* Returns -1 on failure. */
pid_t children_start(Children *children, const Program *program, const ChildWatcher *watcher, GError **error);
/* Call this before signalling descendants, which a keeper that waits for another command would be among. */
void children_end_free_keeper(Children *children);
/* Whether we started this process, and have not yet seen it exit. */
bool children_contain(const Children *children, pid_t pid);
/* Whether we started this process with `is_independent`. */
bool children_is_independent(const Children *children, pid_t pid);
/* Whether this process still has any child, including inherited orphans. */
bool children_remain(void);

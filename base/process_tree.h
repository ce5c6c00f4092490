/* Signalling whole trees of processes. A process group is not enough: setsid leaves it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t parent;
    uint64_t started; /* clock ticks since boot */
    bool dead;
} Process;

bool process_read(pid_t pid, Process *process);
/* A file of /proc/PID, for g_free, or NULL. `size` may be NULL. */
char *process_file(pid_t pid, const char *name, size_t *size);

typedef bool (*ProcessFilter)(const Process *process, void *data);

/*
 * Signals each process that the filter picks, and all below it. With SIGKILL and SIGSTOP it looks again
 * until no new one has been forked. Returns how many were alive; signal 0 only counts them.
 */
size_t process_trees_signal(int number, ProcessFilter is_root, void *data);
/*
 * Like process_trees_signal, but a process that `is_spared` picks is only counted. Its descendants are still
 * signalled.
 */
size_t process_trees_signal_except(int number, ProcessFilter is_root, void *data,
                                   bool (*is_spared)(const Process *process));

/* Picks our own children. With a `Process` as data, only that one and those that started after it. */
bool process_is_our_child(const Process *process, void *since);

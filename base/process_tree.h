/* Signalling whole trees of processes. A process group is not enough, because setsid leaves the group. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t parent;
    uint64_t started; /* clock ticks since boot */
    bool dead;        /* it has exited, and its parent has yet to reap it */
    pid_t session;
    bool is_sleeping; /* it waits for an event, and not for a CPU or a disk */
    bool is_keeper;   /* see keeper.h */
    int64_t cpu_ticks;
} Process;

#define KEEPER_NAME "squadbus-keeper"

/* Returns an array of the live processes. */
GArray *process_list(void);
bool process_read(pid_t pid, Process *process);
/* Returns the contents of /proc/PID/NAME, which the caller frees, or NULL. `size` may be NULL. */
char *process_file(pid_t pid, const char *name, size_t *size);

typedef bool (*ProcessFilter)(const Process *process, void *data);

/*
 * Signals each process that the filter picks, and all its descendants. With SIGKILL and SIGSTOP it repeats
 * until it finds no new process. Returns how many were alive, so signal 0 only counts them. Keepers and their
 * daemons are left out.
 */
size_t process_trees_signal(int number, ProcessFilter is_root, void *data);
/*
 * Like process_trees_signal, but a process that `is_spared` picks is only counted. Its descendants are still
 * signalled.
 */
size_t process_trees_signal_except(int number, ProcessFilter is_root, void *data,
                                   bool (*is_spared)(const Process *process));

typedef struct {
    int64_t cpu_ms, bytes_read;
    bool is_awake; /* one of them is running, or waits for a CPU or a disk */
} ProcessUsage;

/* What the picked processes and their descendants have used so far, including their reaped children. */
ProcessUsage process_trees_usage(ProcessFilter is_root, void *data);

/*
 * A ProcessFilter that picks our own children. If `since` is a Process, it picks only that child and those
 * that started later.
 */
bool process_is_our_child(const Process *process, void *since);
/* Whether any of our descendants is alive, apart from keepers and their daemons. */
bool process_descendants_remain(void);

#include "base/process_tree.h"
#include "base/children.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_STATE = 0,
    STAT_PARENT = 1,
    STAT_SESSION = 3,
    /* User and system time, of the process and then of the children that it has reaped. */
    STAT_FIRST_TIME = 11,
    STAT_LAST_TIME = 14,
    STAT_THREADS = 17,
    STAT_STARTED = 19,
};

enum {
    MAX_ROUNDS = 100,
};

char *process_file(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *content;
    return g_file_get_contents(path, &content, size, NULL) ? content : NULL;
}

/* A sandboxed process can give itself any name, but it cannot leave its PID namespace. */
static bool shares_our_namespace(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
    struct stat ours, theirs;
    return stat("/proc/self/ns/pid", &ours) == 0 && stat(path, &theirs) == 0 && ours.st_ino == theirs.st_ino;
}

bool process_read(pid_t pid, Process *process)
{
    g_autofree char *line = process_file(pid, "stat", NULL);
    const char *name_end = line ? strrchr(line, ')') : NULL;
    if (!name_end || !name_end[1])
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", STAT_STARTED + 2);
    if (g_strv_length(fields) <= STAT_STARTED)
        return false;
    *process = (Process){
        .pid = pid,
        .parent = (pid_t)strtol(fields[STAT_PARENT], NULL, 10),
        .started = strtoull(fields[STAT_STARTED], NULL, 10),
        /* A process whose first thread has ended shows as a zombie while the others run. */
        .dead = fields[STAT_STATE][0] == 'Z' && strtol(fields[STAT_THREADS], NULL, 10) <= 1,
        .session = (pid_t)strtol(fields[STAT_SESSION], NULL, 10),
        .is_sleeping = !strchr("RD", fields[STAT_STATE][0]),
        .is_keeper = strstr(line, " (" KEEPER_NAME ") ") && shares_our_namespace(pid),
    };
    for (int field = STAT_FIRST_TIME; field <= STAT_LAST_TIME; field++)
        process->cpu_ticks += strtoll(fields[field], NULL, 10);
    return true;
}

GArray *process_list(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        Process process;
        if (g_ascii_isdigit(*name) && process_read((pid_t)strtol(name, NULL, 10), &process) && !process.dead)
            g_array_append_val(all, process);
    }
    return all;
}

/* Returns the nearest keeper above the process, or 0. A reused id could make a cycle, so the walk is bounded.
 */
static pid_t keeper_above(GHashTable *by_pid, pid_t pid)
{
    const Process *process = g_hash_table_lookup(by_pid, GINT_TO_POINTER(pid));
    for (guint steps = g_hash_table_size(by_pid); process && steps; steps--) {
        process = g_hash_table_lookup(by_pid, GINT_TO_POINTER(process->parent));
        if (process && process->is_keeper)
            return process->pid;
    }
    return 0;
}

/* The session of a keeper's command is the keeper's last argument. */
static pid_t kept_session(pid_t keeper)
{
    size_t size;
    g_autofree char *words = process_file(keeper, "cmdline", &size);
    const char *gap = words && size ? memrchr(words, '\0', size - 1) : NULL;
    return gap ? (pid_t)strtol(gap + 1, NULL, 10) : 0;
}

/* We may be such a daemon ourselves, so the keeper above us spares nothing. */
static GArray *list_without_daemons(void)
{
    g_autoptr(GArray) all = process_list();
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++)
        g_hash_table_insert(by_pid, GINT_TO_POINTER(g_array_index(all, Process, i).pid),
                            &g_array_index(all, Process, i));
    pid_t our_keeper = keeper_above(by_pid, getpid());
    GArray *rest = g_array_new(FALSE, FALSE, sizeof(Process));
    for (guint i = 0; i < all->len; i++) {
        const Process *process = &g_array_index(all, Process, i);
        pid_t keeper = keeper_above(by_pid, process->pid);
        if (!keeper || keeper == our_keeper || kept_session(keeper) == process->session)
            g_array_append_vals(rest, process, 1);
    }
    return rest;
}

typedef struct {
    int number;
    bool (*is_spared)(const Process *process);
    size_t count;
    ProcessUsage *usage; /* if not NULL, each process's usage is added to it */
} SignalRequest;

static void add_usage(ProcessUsage *usage, const Process *process)
{
    /* The file begins with "rchar: N". */
    g_autofree char *io = process_file(process->pid, "io", NULL);
    usage->bytes_read += io ? strtoll(io + strcspn(io, " "), NULL, 10) : 0;
    usage->is_awake |= !process->is_sleeping;
    usage->cpu_ms += process->cpu_ticks * 1000 / sysconf(_SC_CLK_TCK);
}

static void send_signal(SignalRequest *request, const Process *process)
{
    if (process->is_keeper)
        return;
    request->count++;
    if (request->usage)
        add_usage(request->usage, process);
    if (!request->is_spared || !request->is_spared(process))
        kill(process->pid, request->number);
}

/* Returns whether it found a process that was not in `signalled` yet. */
static bool signal_round(SignalRequest *request, ProcessFilter is_root, void *data, GHashTable *signalled)
{
    g_autoptr(GArray) all = list_without_daemons();
    guint count_before = g_hash_table_size(signalled);
    for (guint i = 0; i < all->len; i++) {
        const Process *process = &g_array_index(all, Process, i);
        if (is_root(process, data) && g_hash_table_add(signalled, GINT_TO_POINTER(process->pid)))
            send_signal(request, process);
    }
    /* Process ids wrap around, so a child can be listed before its parent. */
    for (bool found_more = true; found_more;) {
        found_more = false;
        for (guint i = 0; i < all->len; i++) {
            const Process *process = &g_array_index(all, Process, i);
            if (g_hash_table_contains(signalled, GINT_TO_POINTER(process->parent)) &&
                g_hash_table_add(signalled, GINT_TO_POINTER(process->pid))) {
                send_signal(request, process);
                found_more = true;
            }
        }
    }
    return g_hash_table_size(signalled) > count_before;
}

size_t process_trees_signal(int number, ProcessFilter is_root, void *data)
{
    return process_trees_signal_except(number, is_root, data, NULL);
}

size_t process_trees_signal_except(int number, ProcessFilter is_root, void *data,
                                   bool (*is_spared)(const Process *process))
{
    g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
    /* Only these two signals keep a process from forking, so only with them can further rounds catch up. */
    int rounds = number == SIGKILL || number == SIGSTOP ? MAX_ROUNDS : 1;
    SignalRequest request = {.number = number, .is_spared = is_spared};
    while (rounds-- && signal_round(&request, is_root, data, signalled))
        continue;
    return request.count;
}

ProcessUsage process_trees_usage(ProcessFilter is_root, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ProcessUsage usage = {0};
    signal_round(&(SignalRequest){.usage = &usage}, is_root, data, seen);
    return usage;
}

bool process_is_our_child(const Process *process, void *since)
{
    const Process *first = since;
    if (process->parent != getpid())
        return false;
    /* Start times are coarse, so the process id breaks a tie. */
    return !first || process->started > first->started ||
           (process->started == first->started && process->pid >= first->pid);
}

bool process_descendants_remain(void)
{
    return children_remain() && process_trees_signal(0, process_is_our_child, NULL) > 0;
}

#include "base/process_tree.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_STATE = 0,
    STAT_PARENT = 1,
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

bool process_read(pid_t pid, Process *process)
{
    g_autofree char *stat = process_file(pid, "stat", NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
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
    };
    return true;
}

static GArray *list_processes(void)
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

typedef struct {
    int number;
    bool (*is_spared)(const Process *process);
} SignalRequest;

static void send_signal(const SignalRequest *request, const Process *process)
{
    if (!request->is_spared || !request->is_spared(process))
        kill(process->pid, request->number);
}

/* Returns whether it found a process that was not in `signalled` yet. */
static bool signal_round(const SignalRequest *request, ProcessFilter is_root, void *data,
                         GHashTable *signalled)
{
    g_autoptr(GArray) all = list_processes();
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
    while (rounds-- && signal_round(&(SignalRequest){number, is_spared}, is_root, data, signalled))
        continue;
    return g_hash_table_size(signalled);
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

#include "worker-shim/host/orphans.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process_tree.h"

/* The mark includes the inode, because a host may see into containers whose hosts use the same path. */
static char *host_mark(const char *host_folder)
{
    struct stat status = {0};
    stat(host_folder, &status);
    g_autofree char *identity =
        g_strdup_printf("%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, host_folder);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);
}

char **orphans_marked_environment(const char *host_folder)
{
    g_autofree char *mark = host_mark(host_folder);
    return g_environ_setenv(g_get_environ(), HOST_MARK_VARIABLE, mark, TRUE);
}

static bool proc_file_contains(pid_t pid, const char *file_name, const char *text)
{
    size_t size;
    g_autofree char *content = process_file(pid, file_name, &size);
    return content && memmem(content, size, text, strlen(text));
}

static bool is_marked(const Process *process, void *environment_entry)
{
    return process->pid != getpid() && proc_file_contains(process->pid, "environ", environment_entry);
}

void orphans_kill_marked(const char *host_folder)
{
    g_autofree char *mark = host_mark(host_folder);
    g_autofree char *environment_entry = g_strconcat(HOST_MARK_VARIABLE "=", mark, NULL);
    process_trees_signal(SIGKILL, is_marked, environment_entry);
}

/* A broker that this host has restarted is our child too, and must not be killed. */
static bool is_adopted(const Process *process, void *children)
{
    return process->parent == getpid() && !children_contain(children, process->pid) &&
           !(proc_file_contains(process->pid, "comm", "squadbus-broker") &&
             !proc_file_contains(process->pid, "environ", HOST_MARK_VARIABLE));
}

void orphans_kill_adopted(const Children *children)
{
    process_trees_signal(SIGKILL, is_adopted, (void *)children);
}

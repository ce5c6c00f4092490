#include "client/local_host.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process_tree.h"

#define LOCAL_FLAG "--local"
#define EXIT_TIMEOUT (5 * SECOND)

enum {
    FOLDER_NAME_CHARS = 16,
    POLL_US = 2000,
};

char *local_host_folder(const char *home, const char *public_key)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, public_key, -1);
    name[FOLDER_NAME_CHARS] = '\0';
    return g_build_filename(home, HOME_HOSTS, name, NULL);
}

static char *host_file_path(const char *home, const char *public_key, const char *name)
{
    g_autofree char *folder = local_host_folder(home, public_key);
    return g_build_filename(folder, name, NULL);
}

bool local_host_prepare(const char *home, KeyPair *keys, GError **error)
{
    *keys = keypair_generate();
    g_autofree char *path = host_file_path(home, keys->public, HOST_KEY_FILE);
    return keypair_save(path, keys, error);
}

void local_host_discard(const char *home, const char *public_key, Daemon *daemon)
{
    if (daemon) {
        kill(daemon->pid, SIGKILL);
        waitpid(daemon->pid, NULL, 0);
        close(daemon->hold_fd);
        close(daemon->report_fd);
    }
    g_autofree char *folder = local_host_folder(home, public_key);
    tree_remove(folder, NULL);
}

bool local_host_start(const char *home, const char *public_key, Daemon *daemon, GError **error)
{
    g_autofree char *program = program_path("worker-shim");
    g_autofree char *folder = local_host_folder(home, public_key);
    g_autofree char *log = g_build_filename(home, HOME_LOGS, "hosts.log", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", home, TRUE);
    const char *argv[] = {program, "host", LOCAL_FLAG, folder, NULL};
    return daemon_start(&(Program){argv, environment, .directory = "/"}, log, daemon, error);
}

bool local_host_await(Daemon *daemon, GError **error)
{
    g_autoptr(GError) cause = NULL;
    /* A conflict means that another command has just started it. */
    return daemon_await(daemon, &cause) || error_code(cause) == ERROR_CONFLICT ||
           fail(error, ERROR_FAILED, "the team's local host cannot start: %s", cause->message);
}

bool local_host_has_key(const char *home, const char *public_key)
{
    g_autofree char *key = host_file_path(home, public_key, HOST_KEY_FILE);
    return access(key, F_OK) == 0;
}

bool local_host_is_dead(const char *home, const char *public_key)
{
    g_autofree char *lock = host_file_path(home, public_key, HOST_LOCK_FILE);
    return local_host_has_key(home, public_key) && !file_is_locked(lock);
}

bool local_host_ensure(const char *home, const char *public_key, GError **error)
{
    g_autofree char *folder = local_host_folder(home, public_key);
    /*
     * The lock makes other commands wait too. Until a new host has reported its dead shims, the broker could
     * give a task to one of them.
     */
    g_auto(Descriptor) folder_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_lock >= 0)
        flock(folder_lock, LOCK_EX);
    Daemon daemon;
    return !local_host_is_dead(home, public_key) ||
           (local_host_start(home, public_key, &daemon, error) && local_host_await(&daemon, error));
}

/* Whether the process is a local host whose last argument ends in this folder name. */
static bool serves_folder(const Process *process, void *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", process->pid), *line = NULL;
    size_t size, name_size = strlen(name) + 1;
    return g_file_get_contents(path, &line, &size, NULL) &&
           memmem(line, size, LOCAL_FLAG, sizeof LOCAL_FLAG) && size >= name_size &&
           memcmp(line + size - name_size, name, name_size) == 0;
}

/* The lock file cannot show this, because a host removes its folder, with the lock, before it exits. */
static bool has_process(const char *home, const char *public_key)
{
    g_autofree char *folder = local_host_folder(home, public_key);
    return process_trees_signal(0, serves_folder, strrchr(folder, '/')) > 0;
}

void local_host_await_exit(const char *home, const char *public_key)
{
    g_autofree char *lock = host_file_path(home, public_key, HOST_LOCK_FILE);
    if (!has_process(home, public_key)) {
        if (!local_host_has_key(home, public_key))
            return;
        /*
         * A dead host is started once more, to end the processes that it left behind and to remove its
         * folder.
         */
        local_host_ensure(home, public_key, NULL);
    }
    for (int64_t deadline = clock_monotonic() + EXIT_TIMEOUT;
         (file_is_locked(lock) || has_process(home, public_key)) && clock_monotonic() < deadline;)
        g_usleep(POLL_US);
}

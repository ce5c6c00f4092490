#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

#define READY "ready"

enum {
    READ_BYTES = 65536,
    LOG_ROTATE_BYTES = 4 << 20,
    START_TIMEOUT_MS = 120000,
};

static void redirect(posix_spawn_file_actions_t *actions, int fd, int target)
{
    if (fd >= 0)
        posix_spawn_file_actions_adddup2(actions, fd, target);
    else
        posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
}

char *program_find(const Program *program)
{
    const char *name = program->argv[0];
    const char *search_path = strchr(name, '/') ? NULL : g_environ_getenv(program->environment, "PATH");
    g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_path_is_absolute(*folder) && access(path, X_OK) == 0 && !g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
    }
    return g_strdup(name);
}

int program_spawn(const Program *program, const char *path, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, pid_t *pid)
{
    char **environment = program->environment ? program->environment : environ;
    int cause = posix_spawnp(pid, path, actions, attributes, (char *const *)program->argv, environment);
    if (cause != ENOEXEC)
        return cause;
    /* The shell runs a text file as a script, and refuses a binary for another machine. */
    const char *shell[] = {"/bin/sh", "-c", "exec \"$0\" \"$@\"", path};
    size_t size = g_strv_length((char **)program->argv) * sizeof *shell;
    const char **argv = g_alloca(sizeof shell + size);
    memcpy(argv, shell, sizeof shell);
    memcpy(argv + G_N_ELEMENTS(shell), program->argv + 1, size);
    return posix_spawn(pid, argv[0], actions, attributes, (char *const *)argv, environment);
}

static pid_t start_with_fds(const Program *program, const int fds[3], GError **error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int target = 0; target < 3; target++)
        redirect(&actions, fds[target], target);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (program->directory)
        posix_spawn_file_actions_addchdir_np(&actions, program->directory);

    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid;
    g_autofree char *path = program_find(program);
    int cause = program_spawn(program, path, &actions, &attributes, &pid);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!cause)
        return pid;
    if (program->directory && access(program->directory, X_OK) != 0)
        error_set_errno(error, ERROR_FAILED, "cannot enter %s", program->directory);
    else
        error_set(error, ERROR_FAILED, "cannot run %s: %s", program->argv[0], g_strerror(cause));
    return -1;
}

pid_t program_start(const Program *program, int out_fd, int err_fd, GError **error)
{
    if (program->channel)
        return start_with_fds(
            program,
            (int[]){program->input_fd ? program->input_fd : program->channel, program->channel, err_fd},
            error);
    if (program->input_fd)
        return start_with_fds(program, (int[]){program->input_fd, out_fd, err_fd}, error);
    /* A file in memory, unlike a pipe, takes input of any size without anyone waiting. */
    g_auto(Descriptor) input = program->input ? memory_file(program->input, strlen(program->input)) : -1;
    if (program->input && input < 0) {
        error_set_errno(error, ERROR_FAILED, "cannot pass input to %s", program->argv[0]);
        return -1;
    }
    return start_with_fds(program, (int[]){input, out_fd, err_fd}, error);
}

/* Returns NULL if nothing arrives for `timeout_ms` milliseconds. */
static char *read_to_end(int fd, int timeout_ms)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(READ_BYTES);
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) != 0) {
        ssize_t size = read(fd, chunk, READ_BYTES);
        if (size > 0)
            g_string_append_len(text, chunk, size);
        else if (size == 0 || errno != EINTR)
            return g_utf8_make_valid(text->str, (gssize)text->len);
    }
    return NULL;
}

bool program_run(const Program *program, char **output, int *status, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    g_auto(Descriptor) reader = ends[0];
    pid_t pid = program_start(program, ends[1], ends[1], error);
    close(ends[1]);
    if (pid < 0)
        return false;
    *output = read_to_end(reader, -1);
    return TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) == pid ||
           fail_errno(error, ERROR_FAILED, "lost track of %s", program->argv[0]);
}

static int open_log(const char *path)
{
    struct stat status;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *previous = g_strconcat(path, ".1", NULL);
    folder_make(folder, NULL);
    if (stat(path, &status) == 0 && status.st_size > LOG_ROTATE_BYTES)
        (void)rename(path, previous);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

bool daemon_start(const Program *program, const char *log_path, Daemon *daemon, GError **error)
{
    int report[2], hold[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    g_auto(Descriptor) report_reader = report[0], report_writer = report[1];
    if (pipe2(hold, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    g_auto(Descriptor) hold_reader = hold[0], hold_writer = hold[1];

    /* A log that cannot be opened, as on a full disk, must not keep the daemon from starting. */
    g_auto(Descriptor) log = open_log(log_path);
    pid_t pid = start_with_fds(program, (int[]){hold_reader, report_writer, log}, error);
    if (pid < 0)
        return false;
    *daemon = (Daemon){pid, g_steal_fd(&report_reader), g_steal_fd(&hold_writer)};
    return true;
}

bool daemon_await(Daemon *daemon, GError **error)
{
    close(g_steal_fd(&daemon->hold_fd));
    g_auto(Descriptor) reader = g_steal_fd(&daemon->report_fd);
    g_autofree char *report = read_to_end(reader, START_TIMEOUT_MS);
    if (!report)
        return fail(error, ERROR_UNREACHABLE, "process %d did not become ready", daemon->pid);
    if (g_str_equal(g_strchomp(report), READY))
        return true;

    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(daemon->pid, &status, 0));
    char *message = strchr(report, ' ');
    if (!message) {
        g_autofree char *exit_text = exit_describe(status);
        return fail(error, ERROR_UNREACHABLE, "it %s before it was ready", exit_text);
    }
    *message++ = '\0';
    return fail(error, error_code_named(report), "%s", message);
}

static void report_and_close(const char *line)
{
    signal(SIGPIPE, SIG_IGN);
    dprintf(STDOUT_FILENO, "%s\n", line);
    g_auto(Descriptor) dev_null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (dev_null >= 0)
        dup2(dev_null, STDOUT_FILENO);
}

void daemon_ready(void)
{
    report_and_close(READY);
}

void daemon_failed(const GError *error)
{
    g_autofree char *line = g_strdup_printf("%s %s", error_code_name(error_code(error)), error->message);
    report_and_close(line);
}

char *exit_describe(int status)
{
    if (!WIFSIGNALED(status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    if (!name)
        return g_strdup_printf("was killed by signal %d", WTERMSIG(status));
    return g_strdup_printf("was killed by SIG%s%s", name,
                           WTERMSIG(status) == SIGKILL ? " (by someone, or for lack of memory)" : "");
}

#include "base/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process_tree.h"

#define SETTLE_TIMEOUT (2 * SECOND)

/* These descriptors of the keeper follow standard input, output and error, which the command inherits. */
enum {
    REPORT_FD = 3,
    OUTPUT_FD,
    ERRORS_FD,
    FD_COUNT,
};

enum {
    SETTLE_PAUSE_US = 5000,
    READ_BYTES = 65536,
    /* A shell uses the same exit codes. */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

/*
 * Most commands leave no process behind, and starting a keeper program for each would take longer than many
 * commands do. So a keeper begins as a fork. The fork must not allocate before its exec, so all that it needs
 * is prepared here.
 */
typedef struct {
    const Program *program;
    const char *path, *error_prefix, *shim_path;
    int fds[FD_COUNT];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} ForkPlan;

/* The descriptors are first moved out of the way, as one may have the number that another is to get. */
static void arrange_descriptors(int fds[FD_COUNT])
{
    for (int i = 0; i < FD_COUNT; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, FD_COUNT);
    for (int i = 0; i < FD_COUNT; i++)
        dup2(fds[i], i);
    closefrom(FD_COUNT);
}

/* An exit code cannot say that a signal ended the command, so that status is sent in a report. */
static G_NORETURN void exit_with_command_status(int status)
{
    if (!WIFEXITED(status))
        send(REPORT_FD, &(KeeperReport){.status = status}, sizeof(KeeperReport), MSG_NOSIGNAL);
    _exit(WEXITSTATUS(status));
}

static pid_t spawn_or_exit(const ForkPlan *plan)
{
    pid_t pid;
    int error_number = program_spawn(plan->program, plan->path, &plan->actions, &plan->attributes, &pid);
    if (!error_number)
        return pid;
    const char *parts[] = {plan->error_prefix, strerrordesc_np(error_number), "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        write_all(STDERR_FILENO, parts[i], strlen(parts[i]));
    _exit(error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Reaps the children that have exited, or with `options` 0 waits for all. Returns whether any is left. */
static bool reap_children(int options)
{
    pid_t pid;
    while ((pid = waitpid(-1, NULL, options)) > 0)
        continue;
    return pid == 0;
}

static G_NORETURN void run_keeper(ForkPlan *plan)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    arrange_descriptors(plan->fds);
    pid_t command = spawn_or_exit(plan);
    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(STDIN_FILENO, STDERR_FILENO);
    int status = 0;
    for (pid_t pid = 0; pid >= 0 && pid != command;)
        pid = wait(&status);
    /* The other processes of a command that is being ended may still be running their traps. */
    sigpending(&signals);
    if (reap_children(sigismember(&signals, SIGTERM) ? 0 : WNOHANG) && chdir("/") == 0) {
        char status_text[sizeof "-2147483648"], session_text[sizeof status_text];
        snprintf(session_text, sizeof session_text, "%d", command);
        snprintf(status_text, sizeof status_text, "%d", status);
        execl(plan->shim_path, plan->shim_path, KEEPER_COMMAND, status_text, session_text, NULL);
    }
    exit_with_command_status(status);
}

static void prepare_spawn(ForkPlan *plan)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&plan->actions);
    posix_spawn_file_actions_addclosefrom_np(&plan->actions, REPORT_FD);
    if (plan->program->directory)
        posix_spawn_file_actions_addchdir_np(&plan->actions, plan->program->directory);
    posix_spawnattr_init(&plan->attributes);
    posix_spawnattr_setsigmask(&plan->attributes, &none);
    posix_spawnattr_setsigdefault(&plan->attributes, &all);
    posix_spawnattr_setflags(&plan->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

pid_t keeper_start(const Program *program, const KeeperPipes *pipes, int *report_fd, GError **error)
{
    int ends[2];
    g_auto(Descriptor) dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (dev_null < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
        return -1;
    }
    g_auto(Descriptor) caller_end = ends[0], keeper_end = ends[1];
    g_autofree char *path = program_find(program), *shim_path = program_path("worker-shim"),
                    *error_prefix = g_strdup_printf("cannot run %s: ", program->argv[0]);
    ForkPlan plan = {program, path, error_prefix, shim_path,
                     .fds = {dev_null, pipes->writers[0], pipes->writers[1], keeper_end, pipes->readers[0],
                             pipes->readers[1]}};
    prepare_spawn(&plan);
    pid_t pid = fork();
    if (pid == 0)
        run_keeper(&plan);
    if (pid < 0)
        error_set_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    else
        *report_fd = g_steal_fd(&caller_end);
    posix_spawn_file_actions_destroy(&plan.actions);
    posix_spawnattr_destroy(&plan.attributes);
    return pid;
}

static bool session_is_busy(const GArray *all, pid_t session)
{
    for (guint i = 0; i < all->len; i++) {
        const Process *process = &g_array_index(all, Process, i);
        if (process->session == session && !process->is_sleeping)
            return true;
    }
    return false;
}

/* After `setsid server &`, the shell may exit before its child has had the CPU to leave the session. */
static GArray *list_settled_processes(pid_t session)
{
    int64_t deadline = clock_monotonic() + SETTLE_TIMEOUT;
    GArray *all;
    while (session_is_busy(all = process_list(), session) && clock_monotonic() < deadline) {
        g_array_unref(all);
        g_usleep(SETTLE_PAUSE_US);
    }
    return all;
}

static void send_report(int status, pid_t session)
{
    KeeperReport report = {.status = status};
    g_autoptr(GArray) all = list_settled_processes(session);
    for (guint i = 0; i < all->len; i++) {
        const Process *process = &g_array_index(all, Process, i);
        g_autofree char *name = process->parent == getpid() ? process_file(process->pid, "comm", NULL) : NULL;
        if (!name)
            continue;
        char *list = process->session == session ? report.background : report.daemons;
        g_autofree char *entry =
            g_strdup_printf("%s%s (pid %d)", *list ? ", " : "", g_strchomp(name), process->pid);
        g_strlcat(list, entry, KEEPER_LIST_BYTES);
    }
    prctl(PR_SET_NAME, KEEPER_NAME);
    send(REPORT_FD, &report, sizeof report, MSG_NOSIGNAL);
}

void keeper_stay(int status, pid_t session)
{
    g_autofree char *discard_buffer = g_malloc(READ_BYTES);
    send_report(status, session);
    /* The shim reads the output up to here, and then closes the socket. Later output is discarded. */
    recv(REPORT_FD, discard_buffer, 1, 0);
    sigset_t child_exits;
    sigemptyset(&child_exits);
    sigaddset(&child_exits, SIGCHLD);
    sigprocmask(SIG_SETMASK, &child_exits, NULL);
    struct pollfd watched[] = {{signalfd(-1, &child_exits, SFD_NONBLOCK), .events = POLLIN},
                               {OUTPUT_FD, .events = POLLIN},
                               {ERRORS_FD, .events = POLLIN}};
    while (reap_children(WNOHANG)) {
        poll(watched, G_N_ELEMENTS(watched), -1);
        for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
            if (watched[i].revents && read(watched[i].fd, discard_buffer, READ_BYTES) == 0)
                watched[i].fd = -1;
    }
}

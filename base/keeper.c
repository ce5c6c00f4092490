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

/* The keeper's descriptors, after the three that it passes on to the command. */
enum {
    REPORT_FD = 3,
    OUTPUT_FD,
    ERRORS_FD,
    FD_COUNT,
};

enum {
    SETTLE_PAUSE_US = 5000,
    READ_BYTES = 65536,
    /* As in a shell. */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

/*
 * Most commands leave nothing, and starting a program for each would take longer than many of them do. So a
 * keeper begins as a fork. Until its exec it must not allocate, so all that it needs is prepared here.
 */
typedef struct {
    const Program *program;
    const char *path, *complaint, *shim_path;
    int fds[FD_COUNT];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} Fork;

/* The descriptors are first moved out of the way, as one may have the number that another is to get. */
static void arrange_descriptors(int fds[FD_COUNT])
{
    for (int i = 0; i < FD_COUNT; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, FD_COUNT);
    for (int i = 0; i < FD_COUNT; i++)
        dup2(fds[i], i);
    closefrom(FD_COUNT);
}

static G_NORETURN void exit_as(int status)
{
    if (!WIFEXITED(status))
        send(REPORT_FD, &(KeeperReport){.status = status}, sizeof(KeeperReport), MSG_NOSIGNAL);
    _exit(WEXITSTATUS(status));
}

static pid_t spawn_or_exit(const Fork *plan)
{
    const Program *program = plan->program;
    pid_t pid;
    int cause =
        posix_spawnp(&pid, plan->path, &plan->actions, &plan->attributes, (char *const *)program->argv,
                     program->environment ? program->environment : environ);
    if (!cause)
        return pid;
    const char *parts[] = {plan->complaint, strerrordesc_np(cause), "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        write_all(STDERR_FILENO, parts[i], strlen(parts[i]));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Reaps the children that have exited, or with `options` 0 waits for all. Returns whether any is left. */
static bool reap(int options)
{
    pid_t pid;
    while ((pid = waitpid(-1, NULL, options)) > 0)
        continue;
    return pid == 0;
}

static G_NORETURN void run_fork(Fork *plan)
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
    if (reap(sigismember(&signals, SIGTERM) ? 0 : WNOHANG) && chdir("/") == 0) {
        char status_text[sizeof "-2147483648"], session_text[sizeof status_text];
        snprintf(session_text, sizeof session_text, "%d", command);
        snprintf(status_text, sizeof status_text, "%d", status);
        execl(plan->shim_path, plan->shim_path, KEEPER_COMMAND, status_text, session_text, NULL);
    }
    exit_as(status);
}

static void prepare_spawn(Fork *plan)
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
    g_auto(Descriptor) ours = ends[0], theirs = ends[1];
    g_autofree char *path = program_find(program), *shim_path = program_path("worker-shim"),
                    *complaint = g_strdup_printf("cannot run %s: ", program->argv[0]);
    Fork plan = {program, path, complaint, shim_path,
                 .fds = {dev_null, pipes->writers[0], pipes->writers[1], theirs, pipes->readers[0],
                         pipes->readers[1]}};
    prepare_spawn(&plan);
    pid_t pid = fork();
    if (pid == 0)
        run_fork(&plan);
    if (pid < 0)
        error_set_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    else
        *report_fd = g_steal_fd(&ours);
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
    g_autofree char *dropped = g_malloc(READ_BYTES);
    send_report(status, session);
    /* The output so far is the shim's, which closes the socket once it has read that. */
    recv(REPORT_FD, dropped, 1, 0);
    sigset_t child_exits;
    sigemptyset(&child_exits);
    sigaddset(&child_exits, SIGCHLD);
    sigprocmask(SIG_SETMASK, &child_exits, NULL);
    struct pollfd watched[] = {{signalfd(-1, &child_exits, SFD_NONBLOCK), .events = POLLIN},
                               {OUTPUT_FD, .events = POLLIN},
                               {ERRORS_FD, .events = POLLIN}};
    while (reap(WNOHANG)) {
        poll(watched, G_N_ELEMENTS(watched), -1);
        for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
            if (watched[i].revents && read(watched[i].fd, dropped, READ_BYTES) == 0)
                watched[i].fd = -1;
    }
}

#include "base/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd_passing.h"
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
 * Most commands leave no process behind, and starting a keeper program would take longer than many commands
 * do. So a keeper begins as a fork. The fork must not allocate before its exec, so all that it needs is
 * prepared here, or comes with the request.
 */
typedef struct {
    const char *shim_path;
    int dev_null, socket;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} ForkPlan;

/*
 * A request for one command. Its file has room for a pointer to each text and for two NULLs. The texts
 * follow: the program's path, the directory, the arguments and the variables.
 */
typedef struct {
    size_t file_size, arguments, variables;
} Request;

typedef struct {
    int file;
    KeeperPipes pipes;
} RequestFiles;

enum {
    REQUEST_FILE_COUNT = sizeof(RequestFiles) / sizeof(int),
};

static size_t pointers_size(const Request *request)
{
    return (request->arguments + request->variables + 2) * sizeof(char *);
}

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

/* Fills the list with the next `count` texts, and returns the position after them. */
static char *take_texts(char *at, char **list, size_t count)
{
    for (size_t i = 0; i < count; i++, at += strlen(at) + 1)
        list[i] = at;
    return at;
}

static pid_t spawn_or_exit(const ForkPlan *plan, const Request *request, char **file)
{
    char *places[2], **argv = file, **environment = file + request->arguments + 1;
    char *texts = take_texts((char *)file + pointers_size(request), places, G_N_ELEMENTS(places));
    take_texts(take_texts(texts, argv, request->arguments), environment, request->variables);
    pid_t pid = 0;
    Program program = {(const char *const *)argv, .environment = environment};
    int error_number = chdir(places[1]) == 0
                           ? program_spawn(&program, places[0], &plan->actions, &plan->attributes, &pid)
                           : errno;
    if (!error_number)
        return pid;
    const char *parts[] = {"cannot run ", argv[0], ": ", strerrordesc_np(error_number), "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        write_all(STDERR_FILENO, parts[i], strlen(parts[i]));
    _exit(error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* The keeper exits here once its caller has closed the socket. */
static pid_t spawn_next_command(const ForkPlan *plan)
{
    Request request;
    RequestFiles files;
    void *file = fds_receive(REPORT_FD, &request, sizeof request, &files, REQUEST_FILE_COUNT)
                     ? mmap(NULL, request.file_size, PROT_READ | PROT_WRITE, MAP_SHARED, files.file, 0)
                     : MAP_FAILED;
    if (file == MAP_FAILED)
        _exit(STATUS_CANNOT_RUN);
    const KeeperPipes *pipes = &files.pipes;
    arrange_descriptors((int[]){STDIN_FILENO, pipes->writers[0], pipes->writers[1], REPORT_FD,
                                pipes->readers[0], pipes->readers[1]});
    pid_t pid = spawn_or_exit(plan, &request, file);
    munmap(file, request.file_size);
    dup2(STDIN_FILENO, STDOUT_FILENO);
    dup2(STDIN_FILENO, STDERR_FILENO);
    return pid;
}

/* Reaps the children that have exited, or with `options` 0 waits for all. Returns whether any is left. */
static bool reap_children(int options)
{
    pid_t pid;
    while ((pid = waitpid(-1, NULL, options)) > 0)
        continue;
    return pid == 0;
}

/* Returns only if the keeper is free for another command. */
static void keep_command(const ForkPlan *plan, pid_t command)
{
    int status = 0;
    for (pid_t pid = 0; pid >= 0 && pid != command;)
        pid = wait(&status);
    sigset_t signals = {0};
    sigpending(&signals);
    sigdelset(&signals, SIGCHLD);
    /* The other processes of a command that is being ended may still be running their traps. */
    bool has_children = reap_children(sigismember(&signals, SIGTERM) ? 0 : WNOHANG);
    if (has_children && chdir("/") == 0) {
        char status_text[sizeof "-2147483648"], session_text[sizeof status_text];
        snprintf(session_text, sizeof session_text, "%d", command);
        snprintf(status_text, sizeof status_text, "%d", status);
        execl(plan->shim_path, plan->shim_path, KEEPER_COMMAND, status_text, session_text, NULL);
    }
    /* A signal that is pending was meant for this command, and must not act on the next. */
    if (has_children || !sigisemptyset(&signals))
        exit_with_command_status(status);
    closefrom(OUTPUT_FD);
    send(REPORT_FD, &(KeeperReport){status, .is_free = true}, sizeof(KeeperReport), MSG_NOSIGNAL);
}

static G_NORETURN void run_keeper(const ForkPlan *plan)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int none = plan->dev_null;
    arrange_descriptors((int[]){none, none, none, plan->socket, none, none});
    for (;;)
        keep_command(plan, spawn_next_command(plan));
}

static void prepare_spawn(ForkPlan *plan)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&plan->actions);
    posix_spawn_file_actions_addclosefrom_np(&plan->actions, REPORT_FD);
    posix_spawnattr_init(&plan->attributes);
    posix_spawnattr_setsigmask(&plan->attributes, &none);
    posix_spawnattr_setsigdefault(&plan->attributes, &all);
    posix_spawnattr_setflags(&plan->attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

static bool fork_keeper(Keeper *keeper)
{
    int ends[2];
    g_auto(Descriptor) dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (dev_null < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    g_auto(Descriptor) caller_end = ends[0], other_end = ends[1];
    g_autofree char *shim_path = program_path("worker-shim");
    ForkPlan plan = {shim_path, dev_null, .socket = other_end};
    prepare_spawn(&plan);
    pid_t pid = fork();
    if (pid == 0)
        run_keeper(&plan);
    if (pid > 0)
        *keeper = (Keeper){pid, g_steal_fd(&caller_end)};
    posix_spawn_file_actions_destroy(&plan.actions);
    posix_spawnattr_destroy(&plan.attributes);
    return pid > 0;
}

static void append_texts(GString *file, const char *const *texts)
{
    for (; *texts; texts++)
        g_string_append_len(file, *texts, (gssize)strlen(*texts) + 1);
}

static bool send_request(const Keeper *keeper, const Program *program, const KeeperPipes *pipes)
{
    char **environment = program->environment ? program->environment : environ;
    g_autofree char *path = program_find(program),
                    *directory = program->directory ? g_strdup(program->directory) : g_get_current_dir();
    Request request = {.arguments = g_strv_length((char **)program->argv),
                       .variables = g_strv_length(environment)};
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), pointers_size(&request));
    memset(text->str, 0, text->len);
    append_texts(text, (const char *[]){path, directory, NULL});
    append_texts(text, program->argv);
    append_texts(text, (const char *const *)environment);
    g_auto(Descriptor) file = memory_file(text->str, request.file_size = text->len);
    return file >= 0 && fds_send(keeper->socket, &request, sizeof request, &(RequestFiles){file, *pipes},
                                 REQUEST_FILE_COUNT);
}

bool keeper_start(Keeper *keeper, const Program *program, const KeeperPipes *pipes, GError **error)
{
    if (keeper->pid && send_request(keeper, program, pipes))
        return true;
    keeper_end(keeper);
    if (fork_keeper(keeper) && send_request(keeper, program, pipes))
        return true;
    error_set_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    keeper_end(keeper);
    return false;
}

void keeper_end(Keeper *keeper)
{
    if (!keeper->pid)
        return;
    close(keeper->socket);
    kill(keeper->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    *keeper = (Keeper){0};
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

/* The first process of a container or pane. It starts the program that the wrapper sends it. */
#include <glib-unix.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "worker-shim/exec/pane_terminal.h"
#include "worker-shim/exec/request.h"
#include "worker-shim/proxy/handshake.h"

enum {
    NOT_FOUND_STATUS = 127,
};

typedef struct {
    bool is_pane;
    pid_t program;
    bool ended;
    int status;
    guint connection_source;
} Init;

/* A pane's program is a shim, which passes signals on by itself. */
static void forward_signal(const Init *init, int signal_number)
{
    if (init->is_pane && signal_number == SIGTERM)
        kill(init->program, signal_number);
    else if (!init->is_pane)
        process_trees_signal(signal_number, process_is_our_child, NULL);
}

static gboolean on_signals(int fd, G_GNUC_UNUSED GIOCondition condition, void *init)
{
    char signal_number;
    if (read(fd, &signal_number, 1) == 1)
        forward_signal(init, signal_number);
    return G_SOURCE_CONTINUE;
}

static void on_stop_signal(void *init)
{
    forward_signal(init, SIGTERM);
}

static gboolean on_wrapper_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Init *init = data;
    forward_signal(init, init->is_pane ? SIGTERM : SIGKILL);
    init->connection_source = 0;
    return G_SOURCE_REMOVE;
}

static void on_child_signal(void *data)
{
    Init *init = data;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == init->program) {
            init->ended = true;
            init->status = status;
        }
    }
}

/* Keys that are typed in the pane are not echoed, and can neither stop the output nor send a signal. */
static void configure_terminal(ExecRequest *request)
{
    struct termios modes;
    const char *terminal = ttyname(STDOUT_FILENO);
    if (!terminal || tcgetattr(STDOUT_FILENO, &modes) != 0)
        return;
    modes.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    modes.c_iflag &= ~(tcflag_t)IXON;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    request->environment = g_environ_setenv(request->environment, PANE_TERMINAL_VARIABLE, terminal, TRUE);
}

/* Uses the image's value of a variable if the wrapper sent no value, or sent a path that the container lacks.
 * The two values of PATH are joined. */
static void add_image_variables(ExecRequest *request)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        const char *received = g_environ_getenv(request->environment, *name), *in_image = g_getenv(*name);
        g_autofree char *joined =
            received && g_str_equal(*name, "PATH") ? g_strjoin(":", received, in_image, NULL) : NULL;
        bool keeps_image_value = !received || (g_path_is_absolute(received) && access(received, F_OK) != 0);
        if (joined || keeps_image_value)
            request->environment =
                g_environ_setenv(request->environment, *name, joined ? joined : in_image, TRUE);
    }
}

static void prepare_child(G_GNUC_UNUSED void *data)
{
    sigset_t empty_set;
    sigemptyset(&empty_set);
    sigprocmask(SIG_SETMASK, &empty_set, NULL);
    setsid();
}

static bool start_program(Init *init, const ExecRequest *request)
{
    g_autoptr(GError) error = NULL;
    const int *fds = request->fds;
    if (g_spawn_async_with_fds(request->directory, request->argv, request->environment,
                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP, prepare_child, NULL,
                               &init->program, fds[PASSED_INPUT], fds[PASSED_OUTPUT], fds[PASSED_ERRORS],
                               &error))
        return true;
    dprintf(fds[PASSED_ERRORS], "cannot run %s in the %s: %s\n", request->argv[0],
            init->is_pane ? "pane" : "image", error->message);
    init->status = W_EXITCODE(NOT_FOUND_STATUS, 0);
    return false;
}

static void run_program(Init *init, const ExecRequest *request, int connection)
{
    guint sources[] = {
        signal_watch(SIGCHLD, on_child_signal, init),
        signal_watch(SIGTERM, on_stop_signal, init),
        signal_watch(SIGHUP, on_stop_signal, init),
        g_unix_fd_add(request->fds[PASSED_SIGNALS], G_IO_IN, on_signals, init),
    };
    init->connection_source = g_unix_fd_add(connection, G_IO_IN | G_IO_HUP, on_wrapper_gone, init);
    for (bool started = start_program(init, request); started && !init->ended;)
        g_main_context_iteration(NULL, TRUE);
    process_trees_signal(SIGKILL, process_is_our_child, NULL);
    g_clear_handle_id(&init->connection_source, g_source_remove);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
}

int init_run(const char *socket, bool is_pane, GError **error)
{
    Init init = {.is_pane = is_pane};
    g_auto(ExecRequest) request = {0};
    g_auto(Descriptor) connection = socket_open(socket, false, error);
    if (connection < 0 || !exec_request_receive(connection, &request, error))
        return STATUS_FAILED;
    g_autoptr(GError) failure = NULL;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (is_pane) {
        configure_terminal(&request);
    } else {
        /* The agent runs as our user, and could otherwise take our descriptors through /proc. */
        prctl(PR_SET_DUMPABLE, 0);
        add_image_variables(&request);
        if (!handshake_join(&request.environment, &failure))
            dprintf(request.fds[PASSED_ERRORS], "%s\n", failure->message);
    }
    if (failure)
        init.status = W_EXITCODE(STATUS_FAILED, 0);
    else
        run_program(&init, &request, connection);
    signal(SIGPIPE, SIG_IGN);
    write_all(connection, &init.status, sizeof init.status);
    return STATUS_DONE;
}

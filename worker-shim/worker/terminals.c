#include "worker-shim/worker/terminals.h"

#include <glib-unix.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/fd_passing.h"
#include "base/files.h"
#include "base/text.h"
#include "client/member_terminal.h"
#include "client/step.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/conversation.h"
#include "worker-shim/worker/turn.h"

/* How long a program may take to exit after its terminal has hung up. */
#define HANG_UP_TIMEOUT (3 * SECOND)
/* The sandbox may lack the person's own shell. */
#define RUN_SHELL "for each in \"$SHELL\" bash sh; do command -v \"$each\" >/dev/null && exec \"$each\"; done"

enum {
    ERROR_OUTPUT_BYTES = 2048,
    SIGNAL_STATUS_BASE = 128,
};

typedef struct {
    Terminals *owner;
    Arena *arena;
    int connection;
    int input, output; /* of the program */
    guint source;      /* watches the connection; after that closes, it is the timer that kills the program */
    TerminalRequest request;
    PersistentAgent *agent;
    pid_t pid;
    GString *error_output; /* of the sandbox itself; the program writes to the terminal */
} Terminal;

struct Terminals {
    Shim *shim;
    int listener;
    guint source;
    GQueue open;
    Terminal *takeover;
};

static void terminal_close(Terminal *terminal, TerminalEnd end)
{
    const Shim *shim = terminal->owner->shim;
    if (shim->leaving && shim->assignment)
        end.error = arena_printf(terminal->arena, "%s has stopped", shim_member(shim)->spec.name);
    g_autofree char *text = json_print_record(&TERMINAL_END_TYPE, &end);
    write_all(terminal->connection, text, strlen(text));
    g_queue_remove(&terminal->owner->open, terminal);
    g_clear_handle_id(&terminal->source, g_source_remove);
    g_clear_pointer(&terminal->agent, persistent_free);
    descriptor_close(terminal->input);
    descriptor_close(terminal->output);
    close(terminal->connection);
    g_string_free(terminal->error_output, TRUE);
    arena_free(terminal->arena);
}

static void finish_terminal(Terminal *terminal, TerminalEnd end)
{
    Terminals *owner = terminal->owner;
    bool was_takeover = owner->takeover == terminal;
    terminal_close(terminal, end);
    if (!was_takeover)
        return;
    owner->takeover = NULL;
    shim_feed(owner->shim, (Input){.kind = INPUT_TAKEOVER, .number = false});
}

static void on_error_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    text_keep_tail(((Terminal *)data)->error_output, bytes, size, ERROR_OUTPUT_BYTES);
}

static void on_exited(void *data, int status)
{
    Terminal *terminal = data;
    Shim *shim = terminal->owner->shim;
    g_autofree char *error_text = g_strstrip(g_utf8_make_valid(terminal->error_output->str, -1));
    TerminalEnd end = {WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status),
                       status && *error_text ? error_text : NULL};
    transcript_note(shim->transcript, terminal->agent ? "The user has handed the conversation back."
                                                      : "The user's shell has ended.");
    shim->conversation.was_taken_over |= terminal->agent != NULL;
    finish_terminal(terminal, end);
}

static bool is_terminal_program(const Process *process, void *terminal)
{
    return process->pid == ((Terminal *)terminal)->pid;
}

static void kill_program(void *terminal, G_GNUC_UNUSED void *data)
{
    if (((Terminal *)terminal)->pid > 0)
        process_trees_signal(SIGKILL, is_terminal_program, terminal);
}

static gboolean on_hang_up_ignored(void *data)
{
    ((Terminal *)data)->source = 0;
    kill_program(data, NULL);
    return G_SOURCE_REMOVE;
}

/* The client has closed the program's streams too. On a terminal, the kernel has sent the program SIGHUP. */
static gboolean on_connection_closed(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Terminal *terminal = data;
    terminal->source = terminal->pid > 0 ? g_timeout_add(HANG_UP_TIMEOUT, on_hang_up_ignored, terminal) : 0;
    if (!terminal->source)
        finish_terminal(terminal, (TerminalEnd){0});
    return G_SOURCE_REMOVE;
}

static bool start_program(Terminal *terminal, Confinement confinement, Program program, GError **error)
{
    Shim *shim = terminal->owner->shim;
    confinement.has_terminal = true;
    program.input_fd = terminal->input;
    program.channel = terminal->output;
    ChildWatcher watcher = {on_error_output, on_exited, terminal, .is_independent = true};
    if (!sandbox_wrap(&confinement, &program, terminal->arena, error) ||
        (terminal->pid = children_start(shim->children, &program, &watcher, error)) < 0)
        return false;
    transcript_note(shim->transcript, terminal->agent ? "The user has taken over the conversation."
                                                      : "The user has opened a shell here.");
    write_all(terminal->connection, "\n", 1);
    return true;
}

static AgentProfile profile_for(const Terminal *terminal)
{
    const Shim *shim = terminal->owner->shim;
    const Member *member = shim_member(shim);
    char **environment =
        environment_with(shim_environment(shim, member->claim.task, NULL), terminal->request.variables);
    return conversation_profile(shim, member_may_write(member),
                                text_vector_take(terminal->arena, environment));
}

static bool start_shell(Terminal *terminal, GError **error)
{
    TextList *argv = &terminal->request.argv;
    AgentProfile profile = profile_for(terminal);
    if (!argv->len)
        text_list_add_all(terminal->arena, argv, (const char *[]){"/bin/sh", "-c", (RUN_SHELL), NULL});
    *LIST_PUSH(terminal->arena, argv) = NULL;
    return start_program(terminal, profile.confinement,
                         (Program){.argv = argv->items, .environment = profile.environment}, error);
}

static bool start_agent_interface(Terminal *terminal, GError **error)
{
    Shim *shim = terminal->owner->shim;
    const Member *member = shim_member(shim);
    AgentProfile profile = profile_for(terminal);
    if (!profile.conversation || member->renewals > shim->worker.renewals_seen)
        return fail(error, ERROR_CONFLICT, "%s has no conversation yet; give it a task or a message first",
                    member->spec.name);
    g_auto(Launch) launch = launch_begin(&profile);
    Program program;
    terminal->agent = g_new(PersistentAgent, 1);
    persistent_init(terminal->agent, shim->children, &profile,
                    &(AgentListener){.output = turn_on_output, .data = shim});
    return persistent_prepare_interface(terminal->agent, &launch, &program, error) &&
           start_program(terminal, terminal->agent->confinement, program, error);
}

void terminals_begin_takeover(Shim *shim)
{
    g_autoptr(GError) error = NULL;
    Terminal *terminal = shim->terminals->takeover;
    if (terminal && !start_agent_interface(terminal, &error))
        finish_terminal(terminal, (TerminalEnd){.error = error->message});
}

static bool ask_for_takeover(Terminal *terminal, GError **error)
{
    Terminals *owner = terminal->owner;
    const MemberSpec *spec = &shim_member(owner->shim)->spec;
    const AgentDescriptor *agent = agent_find(spec->agent);
    if (!agent || !agent->interactive_command.len)
        return fail(error, ERROR_CONFLICT,
                    "%s runs the agent `%s`, which has no interface to open; `shell` in place of `takeover` "
                    "opens a shell in its sandbox",
                    spec->name, spec->agent);
    if (owner->takeover)
        return fail(error, ERROR_CONFLICT, "%s has been taken over in another terminal", spec->name);
    owner->takeover = terminal;
    shim_feed(owner->shim, (Input){.kind = INPUT_TAKEOVER, .number = true});
    return true;
}

static bool serve_request(Terminal *terminal, GError **error)
{
    const Shim *shim = terminal->owner->shim;
    TerminalFds fds;
    if (!fds_receive(terminal->connection, &(char){0}, 1, &fds, 3))
        return fail(error, ERROR_INVALID, "no terminal was sent");
    terminal->input = fds.input;
    terminal->output = fds.output;
    g_auto(Descriptor) file = fds.request;
    g_autoptr(json_t) request = json_loadfd(file, 0, NULL);
    if (!json_decode(&TERMINAL_REQUEST_TYPE, request, &terminal->request, terminal->arena, error))
        return false;
    if (shim->leaving || !shim->worker.agent_name)
        return fail(error, ERROR_CONFLICT, "%s is %s", shim_member(shim)->spec.name,
                    shim->leaving ? "stopping" : "still starting");
    return terminal->request.takes_over ? ask_for_takeover(terminal, error) : start_shell(terminal, error);
}

static gboolean on_request(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Terminal *terminal = data;
    g_autoptr(GError) error = NULL;
    terminal->source = g_unix_fd_add(fd, G_IO_HUP, on_connection_closed, terminal);
    if (!serve_request(terminal, &error))
        finish_terminal(terminal, (TerminalEnd){.error = error->message});
    return G_SOURCE_REMOVE;
}

static gboolean on_connected(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Terminals *terminals = data;
    int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0)
        return G_SOURCE_CONTINUE;
    Arena *arena = arena_new();
    Terminal *terminal = ARENA_NEW(arena, Terminal);
    *terminal = (Terminal){terminals,
                           arena,
                           connection,
                           .input = -1,
                           .output = -1,
                           .source = g_unix_fd_add(connection, G_IO_IN | G_IO_HUP, on_request, terminal),
                           .error_output = g_string_new(NULL)};
    g_queue_push_tail(&terminals->open, terminal);
    return G_SOURCE_CONTINUE;
}

Terminals *terminals_new(Shim *shim, const Assignment *first, GError **error)
{
    const char *socket = path_join(shim->arena, shim->folder, WORKER_TERMINAL_SOCKET);
    const char *label = path_join(shim->arena, shim->folder, WORKER_LABEL);
    /* An earlier shim of this member may have left the socket and the label behind. */
    unlink(socket);
    if (symlink(path_join(shim->arena, first->team->spec.name, first->member->spec.name), label) != 0 &&
        errno != EEXIST) {
        error_set_errno(error, ERROR_STORAGE, "cannot create %s", label);
        return NULL;
    }
    int listener = socket_open(socket, true, error);
    if (listener < 0)
        return NULL;
    Terminals *terminals = g_new(Terminals, 1);
    *terminals =
        (Terminals){shim, listener, .source = g_unix_fd_add(listener, G_IO_IN, on_connected, terminals)};
    return terminals;
}

void terminals_kill(Terminals *terminals)
{
    g_queue_foreach(&terminals->open, kill_program, NULL);
}

void terminals_free(Terminals *terminals)
{
    while (terminals->open.head)
        terminal_close(terminals->open.head->data, (TerminalEnd){.status = SIGNAL_STATUS_BASE + SIGKILL});
    g_source_remove(terminals->source);
    close(terminals->listener);
    g_free(terminals);
}

Agent *terminals_agent(const Terminals *terminals)
{
    return terminals && terminals->takeover ? (Agent *)terminals->takeover->agent : NULL;
}

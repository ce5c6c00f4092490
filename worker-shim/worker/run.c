#include "worker-shim/worker/run.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/timeout.h"
#include "client/step.h"
#include "schemas/codec/fields.h"
#include "worker-shim/exec/cleanup.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/conversation.h"
#include "worker-shim/worker/host_policy.h"
#include "worker-shim/worker/lease.h"
#include "worker-shim/worker/network.h"
#include "worker-shim/worker/permission.h"
#include "worker-shim/worker/question.h"
#include "worker-shim/worker/scratchpad.h"
#include "worker-shim/worker/terminals.h"
#include "worker-shim/worker/tool_server.h"
#include "worker-shim/worker/turn.h"
#include "worker-shim/worker/worktree.h"
#include "worker-shim/worker/worktree_watch.h"

/*
 * When the broker ends a member, the host kills the shim if the shim takes too long, so this wait can be
 * generous.
 */
#define ORDERED_END_TIMEOUT (15 * SECOND)
#define END_TIMEOUT SECOND
#define COMMAND_END_TIMEOUT (2 * SECOND)
#define KILL_TIMEOUT (5 * SECOND)
#define FLUSH_TIMEOUT (2 * SECOND)

enum {
    POLL_MS = 50,
};

typedef struct {
    Shim shim;
    pid_t host;
    Scratchpad *scratchpad;
    LeaseWatch *lease;
} WorkerProcess;

static void on_lease_changed(void *shim, bool is_valid)
{
    shim_feed(shim, (Input){.kind = is_valid ? INPUT_LEASE_RENEWED : INPUT_LEASE_LAPSED});
}

static void on_mail(void *data)
{
    Shim *shim = data;
    /* A waiting question or ReadInbox gets the mail before the state machine can start a turn for it. */
    questions_on_mail(shim);
    tool_server_wake(shim->tools);
    shim_feed_mail(shim);
}

static void on_scratchpad_synced(void *data, int64_t revision)
{
    Shim *shim = data;
    shim_feed(shim, (Input){.kind = INPUT_SCRATCHPAD_SYNCED, .number = revision});
    tool_server_wake(shim->tools);
}

static void on_first_assignment(WorkerProcess *process, const Assignment *first)
{
    Shim *shim = &process->shim;
    g_autoptr(GError) error = NULL;
    shim->charter = *first->charter;
    record_detach(&CHARTER_TYPE, &shim->charter, shim->arena);
    if (!host_policy_admit_member(shim->host_policy, first, &shim->charter, &shim->workspace, shim->arena,
                                  &error) ||
        !(shim->terminals = terminals_new(shim, first, &error)))
        shim_fail(shim, error->message);
    else if (first->member->spec.worktree)
        worktree_init(shim, first);
    shim->worker.has_idle_hooks =
        !first->member->spec.merges && hooks_for(&shim->charter, HOOK_TEAMMATE_IDLE, shim->arena).len > 0;
    shim->worker.is_persistent = agent_converses(first->member->spec.agent);
    process->lease = lease_watch_new(shim->client, first->team->spec.lease, on_lease_changed, shim);
}

static void on_assignment(void *data, const void *reply, const GError *error)
{
    WorkerProcess *process = data;
    Shim *shim = &process->shim;
    if (error) {
        shim->revoked = error_code(error) == ERROR_REVOKED;
        shim_fail(shim, error->message);
        return;
    }
    /* The previous assignment is still in use, so its arena is freed only when this function returns. */
    G_GNUC_UNUSED g_autoptr(Arena) previous_arena = shim->assignment_arena;
    shim->assignment_arena = arena_new();
    Assignment *assignment = (void *)arena_copy(shim->assignment_arena, reply, sizeof *assignment);
    record_detach(&ASSIGNMENT_TYPE, assignment, shim->assignment_arena);
    if (!shim->assignment)
        on_first_assignment(process, assignment);
    const char *refusal = host_policy_restrict(shim->host_policy, assignment, shim->assignment_arena);
    if (refusal)
        shim_fail(shim, refusal);
    shim->assignment = assignment;
    network_update(shim->network);
    client_send_retrying(shim->client, OP_WORKER_WATCH, &(WorkerWatch){assignment->member->revision},
                         on_assignment, process);
    shim_feed(shim, (Input){.kind = INPUT_ASSIGNMENT, .assignment = assignment});
    if (shim->worktree.watch)
        worktree_watch_update(shim->worktree.watch);
}

static void on_sigterm(void *data)
{
    WorkerProcess *process = data;
    shim_fail(&process->shim, getppid() == process->host ? "its shim was told to stop" : "its host has died");
}

static gboolean wake_up(G_GNUC_UNUSED void *data)
{
    return G_SOURCE_CONTINUE;
}

/* This also polls, because we get no signal when a child of a keeper exits. */
static void wait_while(bool (*condition)(const Shim *shim), const Shim *shim, int64_t limit)
{
    g_auto(Timeout) timeout = {.limit = limit};
    guint poll_source = g_timeout_add(POLL_MS, wake_up, NULL);
    while (condition(shim) && timeout_wait(&timeout))
        continue;
    g_source_remove(poll_source);
}

static bool has_children(G_GNUC_UNUSED const Shim *shim)
{
    return process_descendants_remain();
}

static bool may_still_clean_up(const Shim *shim)
{
    return !shim->revoked && has_children(shim);
}

static bool is_ordered_to_end(const Shim *shim)
{
    return may_still_clean_up(shim) && shim->assignment && shim_member(shim)->lifecycle == LIFE_ENDING;
}

static bool has_unsent_requests(const Shim *shim)
{
    return client_is_writing(shim->client) && !shim->revoked;
}

/*
 * An agent whose lease has lapsed or whose key is revoked is killed at once, with no chance to clean up. A
 * command always gets SIGTERM first, because its traps may have to undo half of a change.
 */
static void stop_descendants(const Shim *shim)
{
    children_end_free_keeper(shim->children);
    if (!has_children(shim))
        return;
    bool is_shell = shim->assignment && agent_is_shell(shim_member(shim)->spec.agent);
    if (is_shell || (!shim->revoked && !shim->worker.frozen_at)) {
        sandbox_terminate(process_is_our_child, NULL);
        if (shim->worker.frozen_at) {
            exec_signal_all(shim->folder, SIGCONT);
            process_trees_signal(SIGCONT, process_is_our_child, NULL);
        }
        wait_while(is_shell ? has_children : may_still_clean_up, shim,
                   is_shell ? COMMAND_END_TIMEOUT : END_TIMEOUT);
        wait_while(is_ordered_to_end, shim, ORDERED_END_TIMEOUT);
    }
    if (children_remain() && process_trees_signal(SIGKILL, process_is_our_child, NULL))
        wait_while(has_children, shim, KILL_TIMEOUT);
}

static bool set_up(WorkerProcess *process, GError **error)
{
    Shim *shim = &process->shim;
    shim->inbox = inbox_new(shim->client, on_mail, shim);
    return folder_make(shim->folder, error) &&
           (process->scratchpad =
                scratchpad_new(shim->client, shim->folder, on_scratchpad_synced, shim, error)) &&
           (shim->tools = tool_server_new(shim, error)) && (shim->network = network_new(shim, error));
}

static void serve(WorkerProcess *process)
{
    Shim *shim = &process->shim;
    client_send_retrying(shim->client, OP_WORKER_WATCH, &(WorkerWatch){0}, on_assignment, process);
    while (!shim->leaving)
        g_main_context_iteration(NULL, TRUE);
    if (shim->terminals)
        terminals_kill(shim->terminals);
    stop_descendants(shim);
    turn_set_aside_new_settings(shim);
    transcript_flush(shim->transcript);
    wait_while(has_unsent_requests, shim, FLUSH_TIMEOUT);
}

static void tear_down(WorkerProcess *process)
{
    Shim *shim = &process->shim;
    questions_drop(shim);
    if (shim->agent)
        shim_adapter(shim)->stop(shim->agent);
    g_clear_pointer(&shim->terminals, terminals_free);
    permissions_drop(shim);
    conversation_clear(&shim->conversation);
    g_clear_handle_id(&shim->deadline_source, g_source_remove);
    turn_record_clear(&shim->turn);
    g_clear_pointer(&shim->tools, tool_server_free);
    g_clear_pointer(&shim->worktree.watch, worktree_watch_free);
    g_clear_pointer(&shim->network, network_free);
    g_clear_pointer(&process->scratchpad, scratchpad_free);
    g_clear_pointer(&process->lease, lease_watch_free);
    inbox_free(shim->inbox);
    transcript_free(shim->transcript);
    children_free(shim->children);
    client_free(shim->client);
    arena_free(shim->assignment_arena);
    g_free(shim->idle_veto);
    g_free(shim->worktree.setup_failure);
    g_free(shim->failure_reason);
}

int worker_run(GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ShimJob job;
    if (!step_read_job(&SHIM_JOB_TYPE, &job, arena, error))
        return STATUS_USAGE;
    WorkerProcess process = {.shim = {.arena = arena, .folder = job.path, .host_policy = job.premises},
                             .host = job.parent ? (pid_t)job.parent : getppid()};
    Shim *shim = &process.shim;
    signal(SIGPIPE, SIG_IGN);
    guint signal_source = signal_watch(SIGTERM, on_sigterm, &process);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    shim->children = children_new(NULL, NULL);
    shim->client = client_new(&(ClientOptions){.credentials = job.credentials});
    shim->transcript = transcript_new(shim->client);

    g_autoptr(GError) cause = NULL;
    if (getppid() == process.host && set_up(&process, &cause))
        serve(&process);
    if (cause || shim->failure_reason)
        puts(cause ? cause->message : shim->failure_reason);
    tear_down(&process);
    /* The host usually removes leftover containers, but it may have died. */
    cleanup_run_abandoned(job.path, false);
    g_source_remove(signal_source);
    return process_descendants_remain() ? STATUS_FAILED : STATUS_DONE;
}

/* Feeds the state machine, and carries out its actions. */
#include "worker-shim/worker/shim.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process_tree.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/worker/conversation.h"
#include "worker-shim/worker/delivery.h"
#include "worker-shim/worker/step.h"
#include "worker-shim/worker/terminals.h"
#include "worker-shim/worker/turn.h"
#include "worker-shim/worker/worktree.h"

void shim_fail(Shim *shim, const char *why)
{
    if (!shim->leaving && !shim->failure_reason) {
        shim->failure_reason = g_strdup(why);
        transcript_note(shim->transcript, why);
    }
    shim_feed(shim, (Input){.kind = INPUT_LEAVE});
}

static void on_report_answered(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    shim_feed(data,
              (Input){.kind = INPUT_ANSWERED, .number = reply ? ((const Revision *)reply)->revision : 0});
}

/*
 * If the end of a turn is refused, the claim would never be released. So the shim exits, and the task is
 * requeued.
 */
static void on_turn_end_answered(void *data, const void *reply, const GError *error)
{
    if (error)
        shim_fail(data, error->message);
    on_report_answered(data, reply, error);
}

void shim_report(Shim *shim, Op op, const void *request)
{
    client_send_retrying(shim->client, op, request,
                         op == OP_TURN_END ? on_turn_end_answered : on_report_answered, shim);
}

static void freeze_processes(Shim *shim)
{
    exec_signal_all(shim->folder, SIGSTOP);
    if (children_remain() && process_trees_signal(SIGSTOP, process_is_our_child, NULL))
        transcript_note(shim->transcript, "Frozen: the broker has not answered for a whole lease.");
}

static void thaw_processes(Shim *shim)
{
    exec_signal_all(shim->folder, SIGCONT);
    if (children_remain() && process_trees_signal(SIGCONT, process_is_our_child, NULL))
        transcript_note(shim->transcript, "Thawed: the broker is back, and the lease stands.");
}

static void report_ready(Shim *shim)
{
    const AgentDescriptor *agent = agent_find(shim_agent(shim));
    shim_report(shim, OP_WORKER_READY,
                &(WorkerReady){shim->worker.starts_answered, getpid(), agent && agent->costless,
                               agent && !agent->compacts});
}

static void dismiss_mail(Shim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    inbox_receipt(shim->inbox, inbox_take(shim->inbox, TAKE_WITHOUT_TURN, arena), RECEIPT_READ);
    shim_feed_mail(shim);
}

static void interrupt(Shim *shim)
{
    if (shim->turn.is_running)
        shim_adapter(shim)->interrupt(shim->agent);
}

static void abort_step(Shim *shim)
{
    step_abort(shim->step);
}

static void report_stalled(Shim *shim)
{
    g_autofree char *stall = duration_format(shim->assignment->team->spec.stall);
    g_autofree char *notice = g_strdup_printf(
        "stalled, with no output and no tool call for %s; it is replaced within another %s", stall, stall);
    transcript_note(shim->transcript, notice);
    client_send_retrying(shim->client, OP_WORKER_REPORT, &(WorkerReport){ACTIVITY_STALLED, .notice = notice},
                         NULL, NULL);
}

static void report_waiting(Shim *shim)
{
    client_send_retrying(shim->client, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_WAITING}, NULL,
                         NULL);
}

static void report_busy(Shim *shim)
{
    client_send_retrying(shim->client, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_BUSY}, NULL,
                         NULL);
}

static void report_idle(Shim *shim)
{
    g_autofree char *notice =
        shim->idle_veto ? g_strdup_printf("goes idle although a hook objects: %.1000s", shim->idle_veto)
                        : NULL;
    g_clear_pointer(&shim->idle_veto, g_free);
    shim_report(shim, OP_WORKER_REPORT, &(WorkerReport){ACTIVITY_IDLE, .notice = notice});
}

static void report_taken_over(Shim *shim)
{
    shim_report(shim, OP_WORKER_REPORT, &(WorkerReport){.activity = ACTIVITY_TAKEN_OVER});
}

static void agree_to_exit(Shim *shim)
{
    shim_report(shim, OP_SHUTDOWN_ANSWER,
                &(ShutdownAnswer){shim_member(shim)->stopping.shutdown_request, .approve = true});
}

static void give_up_hung(Shim *shim)
{
    g_autofree char *silence =
        duration_format(shim->assignment->team->spec.stall * (shim->worker.turn.asking_status ? 1 : 2));
    g_autofree char *why =
        g_strdup_printf("the agent stalled, with no output and no tool call for %s", silence);
    conversation_forget(shim);
    shim_fail(shim, shim->worker.turn.cut ? "the agent ignored an interrupt" : why);
    shim->leaving = true;
}

static void mark_leaving(Shim *shim)
{
    shim->leaving = true;
}

static const struct {
    Action action;
    void (*perform)(Shim *shim);
} ACTION_HANDLERS[] = {
    {ACTION_FREEZE, freeze_processes},
    {ACTION_THAW, thaw_processes},
    {ACTION_STOP_AGENT, conversation_stop_agent},
    {ACTION_FORGET, conversation_forget},
    {ACTION_START_AGENT, conversation_start_agent},
    {ACTION_REPORT_READY, report_ready},
    {ACTION_DISMISS_MAIL, dismiss_mail},
    {ACTION_PREPARE, worktree_prepare},
    {ACTION_REPORT_UNPREPARED, worktree_report_unprepared},
    {ACTION_BEGIN_TURN, turn_begin},
    {ACTION_REMIND, turn_remind},
    {ACTION_ASK_STATUS, turn_ask_status},
    {ACTION_STEER, delivery_steer},
    {ACTION_INTERRUPT, interrupt},
    {ACTION_ABORT_STEP, abort_step},
    {ACTION_REPORT_STALLED, report_stalled},
    {ACTION_REPORT_WAITING, report_waiting},
    {ACTION_REPORT_BUSY, report_busy},
    {ACTION_UPLOAD, turn_upload},
    {ACTION_RUN_CHECKS, turn_run_checks},
    {ACTION_REPORT_END, turn_report_end},
    {ACTION_RUN_IDLE_HOOKS, turn_run_idle_hooks},
    {ACTION_REPORT_IDLE, report_idle},
    {ACTION_AGREE_TO_EXIT, agree_to_exit},
    {ACTION_GIVE_UP_HUNG, give_up_hung},
    {ACTION_EXIT, mark_leaving},
    {ACTION_REPORT_TAKEN_OVER, report_taken_over},
    {ACTION_BEGIN_TAKEOVER, terminals_begin_takeover},
};

static gboolean on_deadline(void *data)
{
    Shim *shim = data;
    shim->deadline_source = 0;
    shim_feed(shim, (Input){.kind = INPUT_DEADLINE});
    return G_SOURCE_REMOVE;
}

/* A timer that will fire too early is left running, because output moves the deadline all the time. */
static void arm_deadline(Shim *shim)
{
    int64_t deadline = worker_deadline(&shim->worker);
    if (!deadline || (shim->deadline_source && shim->deadline <= deadline))
        return;
    g_clear_handle_id(&shim->deadline_source, g_source_remove);
    shim->deadline = deadline;
    shim->deadline_source =
        g_timeout_add((guint)CLAMP(deadline - clock_monotonic(), 0, G_MAXINT), on_deadline, shim);
}

void shim_feed(Shim *shim, Input input)
{
    g_queue_push_tail(&shim->inputs, g_memdup2(&input, sizeof input));
    if (shim->inputs.length > 1)
        return;
    for (Input *next; (next = g_queue_peek_head(&shim->inputs)); g_free(g_queue_pop_head(&shim->inputs))) {
        next->now = clock_monotonic();
        unsigned actions = worker_step(&shim->worker, next);
        for (size_t i = 0; i < G_N_ELEMENTS(ACTION_HANDLERS); i++)
            if (actions & ACTION_HANDLERS[i].action)
                ACTION_HANDLERS[i].perform(shim);
    }
    arm_deadline(shim);
}

void shim_feed_mail(Shim *shim)
{
    shim_feed(shim, (Input){.kind = INPUT_MAIL, .mail = inbox_summary(shim->inbox)});
}

void shim_notify_lead(const Shim *shim, const char *notice)
{
    client_send_retrying(shim->client, OP_WORKER_REPORT, &(WorkerReport){.notice = notice}, NULL, NULL);
}

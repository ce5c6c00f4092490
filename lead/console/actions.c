#include "lead/console/actions.h"

#include "base/clock.h"
#include "lead/core/child_call.h"
#include "lead/ops/diff.h"
#include "lead/ops/member.h"
#include "lead/ops/message.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

#define SHUTDOWN_TIMEOUT MINUTE

struct ActionQueue {
    Children *children;
    GQueue entries;
    ActionEnded ended; /* NULL once the screen is closed */
    void *data;
};

typedef struct {
    ActionQueue *queue;
    Arena *arena;
    Action action;
    bool has_started;
} QueuedAction;

static void start_next_in_order(ActionQueue *queue);

static void on_ended(void *data, const json_t *answer, const char *notes, const GError *error)
{
    QueuedAction *entry = data;
    ActionQueue *queue = entry->queue;
    g_queue_remove(&queue->entries, entry);
    const char *outcome = error ? error->message : json_string_value(json_object_get(answer, "result"));
    /* The error for a child that gave no answer already quotes its notes. */
    g_autofree char *message = g_strstrip(g_strjoin("\n", outcome, answer ? notes : NULL, NULL));
    if (queue->ended)
        queue->ended(queue->data, &entry->action, message, error);
    else if (error)
        screen_note("%s", message);
    arena_free(entry->arena);
    start_next_in_order(queue);
}

static void start_action(QueuedAction *entry)
{
    g_autofree char *job = json_print_record(&ACTION_JOB_TYPE, &entry->action.job);
    g_autoptr(GError) error = NULL;
    entry->has_started = true;
    if (child_call_start(entry->queue->children, "console", job, on_ended, entry, &error) < 0)
        on_ended(entry, NULL, NULL, error);
}

/* Starts the oldest action that is `in_order`, unless it is running already. */
static void start_next_in_order(ActionQueue *queue)
{
    GList *at = queue->entries.head;
    while (at && !((QueuedAction *)at->data)->action.in_order)
        at = at->next;
    if (at && !((QueuedAction *)at->data)->has_started)
        start_action(at->data);
}

ActionQueue *action_queue_new(ActionEnded ended, void *data)
{
    ActionQueue *queue = g_new(ActionQueue, 1);
    *queue = (ActionQueue){children_new(NULL, NULL), G_QUEUE_INIT, ended, data};
    return queue;
}

void action_queue_finish(ActionQueue *queue)
{
    queue->ended = NULL;
    bool may_take_long = false;
    for (GList *at = queue->entries.head; at; at = at->next)
        may_take_long |= !((QueuedAction *)at->data)->action.in_order;
    if (may_take_long)
        screen_note("waiting for your last action to end; Ctrl+C leaves it running");
    while (queue->entries.length)
        g_main_context_iteration(NULL, TRUE);
    children_free(queue->children);
    g_free(queue);
}

void action_queue_add(ActionQueue *queue, int64_t team, Action action)
{
    Arena *arena = arena_new();
    action.job.team = team;
    action.typed = arena_text(arena, action.typed);
    record_detach(&ACTION_JOB_TYPE, &action.job, arena);
    QueuedAction *entry = ARENA_NEW(arena, QueuedAction);
    *entry = (QueuedAction){queue, arena, .action = action};
    g_queue_push_tail(&queue->entries, entry);
    if (action.in_order)
        start_next_in_order(queue);
    else
        start_action(entry);
}

static bool act_on_member(Lead *lead, const ActionJob *job, Screen *screen, GError **error)
{
    Member member;
    bool done = job->interrupt
                    ? lead_interrupt(lead, &(InterruptTool){.name = job->interrupt}, &member, error)
                    : lead_shut_down(lead, &(MemberShutdown){.name = job->shut_down}, &member, error) &&
                          lead_await_shutdown(lead, &member, SHUTDOWN_TIMEOUT, error);
    if (done)
        screen_say(screen, job->interrupt ? "Interrupted %s." : "%s has shut down.", member.spec.name);
    return done;
}

static bool add_task(Lead *lead, const ActionJob *job, Screen *screen, GError **error)
{
    NewTask task = {.spec = *job->add_task};
    task.spec.assignee = job->assignee;
    TasksAdded added;
    if (!lead_add_tasks(lead, &(TaskAdd){.tasks = {&task, 1, 1}}, &added, error))
        return false;
    task_print_outcome(screen, "Added", added.task);
    return true;
}

static bool update_task(Lead *lead, const TaskUpdate *request, Screen *screen, GError **error)
{
    Task task;
    if (!lead_update_task(lead, request, &task, error))
        return false;
    task_print_outcome(screen, request->status == TASK_PENDING ? "Requeued" : "Cancelled", &task);
    return true;
}

static bool write_diff(Lead *lead, const DiffTool *request, const Screen *screen, GError **error)
{
    Diff diff;
    if (!lead_diff(lead, request, &diff, error))
        return false;
    screen_line(screen, json_encode(&DIFF_TYPE, &diff));
    return true;
}

bool action_perform(Lead *lead, const ActionJob *job, Screen *screen, GError **error)
{
    if (job->interrupt || job->shut_down)
        return act_on_member(lead, job, screen, error);
    if (job->diff)
        return write_diff(lead, job->diff, screen, error);
    if (job->add_task)
        return add_task(lead, job, screen, error);
    if (job->update_task)
        return update_task(lead, job->update_task, screen, error);
    if (job->send) {
        MessagePage sent;
        return lead_send(lead, job->send, &sent, error) && receipts_print(screen, sent.messages, error) &&
               lead_warn_if_task_done(lead, job->send->to);
    }
    Approval approval;
    if (!job->decide)
        return fail(error, ERROR_INVALID, "the job names no action");
    if (job->decide->is_answer ? !lead_answer(lead, job->decide->id, job->decide->feedback, &approval, error)
                               : !lead_decide(lead, job->decide, &approval, error))
        return false;
    approval_print_outcome(screen, &approval);
    return true;
}

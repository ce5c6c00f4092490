#include "broker/rules/tasks/followup.h"

#include "broker/rules/mail/mail.h"
#include "broker/rules/tasks/cycle.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/review.h"
#include "broker/rules/tasks/task_add.h"

bool followup_check(const FollowUp *template, GError **error)
{
    if (!template)
        return true;
    if (template->when == TRIGGER_REQUEST && template->command)
        return fail(error, ERROR_INVALID, "a follow-up that a worker asks for carries no command");
    return !template->command || *template->command ||
           fail(error, ERROR_INVALID, "the follow-up's command is empty");
}

static const FollowUp *next_round(Context *ctx, const FollowUp *template)
{
    if (template->rounds <= 1)
        return NULL;
    FollowUp *next = ARENA_NEW(ctx->arena, FollowUp);
    *next = *template;
    next->rounds--;
    return next;
}

/* A fix that only queues behind its member's earlier fix does not wait for that fix's tests and reviews. */
static IntList waiters_to_extend(Context *ctx, const Task *parent, IntList waiters)
{
    bool is_finished_fix = parent->fix.origin && parent->status == TASK_COMPLETED;
    IntList remaining = {0};
    LIST_EACH (id, waiters) {
        const Task *waiter = graph_is_join(*id) ? NULL : task_get(ctx, *id);
        if (!waiter || (waiter->status != TASK_COMPLETED && !(is_finished_fix && waiter->fix.origin)))
            *LIST_PUSH(ctx->arena, &remaining) = *id;
    }
    return remaining;
}

Task *followup_attach(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error)
{
    /* The parent's other follow-ups are not among these waiters, so follow-ups do not wait for each other. */
    IntList all_waiters = graph_waiters(ctx, parent);
    if (!task_add_derived(ctx, task, error))
        return NULL;
    Task *added = task_get(ctx, ctx->team->counts.tasks);
    added->parent = parent->identity.id;
    IntList waiters = waiters_to_extend(ctx, parent, all_waiters);
    if (!graph_check_edges(ctx, waiters, (IntList){&added->identity.id, 1, 1}, error))
        return NULL;
    LIST_EACH (waiter, waiters)
        graph_link(ctx, *waiter, added, graph_edge(ctx, *waiter, added->parent));
    graph_link(ctx, added->identity.id, parent, kind);
    if (parent->holder)
        graph_note_waiters(ctx, added->parent, &all_waiters);
    return added;
}

bool followup_add(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error)
{
    const FollowUp *template = parent->spec.follow_up;
    if (template->assignee || template->role) {
        task.spec.assignee = template->assignee;
        task.spec.role = template->role;
    }
    task.spec.follow_up = next_round(ctx, template);
    task.spec.escalates = parent->spec.escalates && !task.spec.command;
    Task *added = followup_attach(ctx, parent, task, kind, error);
    /*
     * A worker may edit or cancel only a follow-up that it asked for. A follow-up that a problem triggers was
     * written entirely by the lead, so it has no creator.
     */
    if (added && template->when == TRIGGER_REQUEST)
        added->creator = ctx->self->id;
    return added && (!template->review || review_add_for_work(ctx, added, template->review, error));
}

static bool has_problem(const Task *task)
{
    int64_t exit_code = task->end.exit_code.value;
    return task->status == TASK_FAILED || (task->status == TASK_COMPLETED &&
                                           (task->end.verdict == VERDICT_REQUEST_CHANGES ||
                                            (task->spec.check && exit_code && exit_code != CHECK_SKIPPED)));
}

void followup_on_end(Context *ctx, const Task *task)
{
    const FollowUp *template = task->spec.follow_up;
    if (!template || template->when != TRIGGER_PROBLEM || !has_problem(task))
        return;
    NewTask followup = {.spec = {
                            .subject = template->subject ? template->subject : task->spec.subject,
                            .description = template->description,
                            .command = template->command,
                            .env = task->spec.env,
                            .hosts = task->spec.hosts,
                            .plan = task->spec.plan && !template->command,
                        }};
    /*
     * The parent has ended even if no follow-up can be added, as when the team is full or the assignee has
     * been replaced.
     */
    GError *error = NULL;
    if (followup_add(ctx, task, followup, EDGE_AFTER_END, &error))
        return;
    const char *notice =
        arena_printf(ctx->arena, "Task %" PRId64 " got no follow-up: %s", task->identity.id, error->message);
    g_error_free(error);
    mail_notify_lead(ctx, notice);
}

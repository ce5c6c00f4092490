#include "broker/rules/tasks/task_add.h"

#include <string.h>

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/tasks/cycle.h"
#include "broker/rules/tasks/followup.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/task.h"

enum {
    AGENT_ATTEMPTS = 3,
    /* A command is not retried by default, because fencing cannot undo its effects. */
    COMMAND_ATTEMPTS = 1,
};

bool task_check_assignee(Context *ctx, const char *name, const char *command, GError **error)
{
    if (text_is_empty(name))
        return true;
    const Member *member = member_find(ctx, name, error);
    if (!member || (agent_is_shell(member->spec.agent)) == (command != NULL))
        return member != NULL;
    return fail(error, ERROR_INVALID,
                command ? "%s is an agent; only a shell member takes a task with a command"
                        : "%s is a shell member, which takes only tasks with a command",
                member->spec.name);
}

bool task_assign(Context *ctx, Task *task, const char *name, GError **error)
{
    if (!task_check_assignee(ctx, name, task->spec.command, error))
        return false;
    const Member *member = text_is_empty(name) ? NULL : member_find(ctx, name, NULL);
    lane_leave(ctx, task);
    task->assignee_id = member ? member->id : ANYONE;
    task->owner = task->spec.assignee = member ? member->spec.name : NULL;
    /* The host is set now, so that a check that never runs is still reported under its host. */
    if (member && task->spec.check)
        task->host = only_host_name_for(ctx, member);
    record_changed(ctx, task);
    return true;
}

bool task_check_alone(Context *ctx, const TaskSpec *spec, GError **error)
{
    TextList paths = spec->paths;
    if (!spec->subject[strspn(spec->subject, " \t\r\n")])
        return fail(error, ERROR_INVALID, "the subject is empty");
    if (spec->command && !*spec->command)
        return fail(error, ERROR_INVALID, "the command is empty");
    if (spec->command && spec->plan)
        return fail(error, ERROR_INVALID, "a task with a command has no plan to approve");
    return globs_normalise(ctx, &paths, error) &&
           (!spec->saves || scratchpad_check_path(spec->saves, error)) &&
           followup_check(spec->follow_up, error);
}

static bool check_spec(Context *ctx, const TaskSpec *spec, GError **error)
{
    const FollowUp *follow_up = spec->follow_up;
    return task_check_alone(ctx, spec, error) &&
           task_check_assignee(ctx, spec->assignee, spec->command, error) &&
           (!follow_up || task_check_assignee(ctx, follow_up->assignee, follow_up->command, error));
}

bool task_blame(const TaskSpec *spec, GError **error)
{
    g_prefix_error(error, "task '%.80s': ", spec->key ? spec->key : spec->subject);
    return false;
}

/* How many tasks the request adds, given those that it lists. */
static int64_t count_requested(const Context *ctx, NewTaskList tasks)
{
    return ctx->command->staged ? ctx->command->staged->count : (int64_t)tasks.len;
}

/* This is only for blockers that a caller names. A rule may name a task that the calling worker cannot see.
 */
static bool check_blockers(Context *ctx, const NewTask *task, GError **error)
{
    LIST_EACH (edge, task->blockers)
        if (edge->task && !task_find(ctx, edge->task, error))
            return false;
    return true;
}

static bool check_new_tasks(Context *ctx, NewTaskList tasks, bool is_derived, GError **error)
{
    int64_t count = is_derived ? (int64_t)tasks.len : count_requested(ctx, tasks);
    if (ctx->team->counts.tasks + count > LIMIT_TEAM_TASKS)
        return fail(error, ERROR_LIMIT, "a team is limited to %d tasks", (int)LIMIT_TEAM_TASKS);
    if (!graph_check_batch(ctx, tasks, error))
        return false;
    LIST_EACH (task, tasks) {
        const TaskSpec *spec = &task->spec;
        if (!is_derived && !check_blockers(ctx, task, error))
            return false;
        if (!check_spec(ctx, spec, error) || (!is_derived && !hosts_check(ctx, spec->hosts, error)))
            return count > 1 && task_blame(spec, error);
    }
    return true;
}

static Task *add_task(Context *ctx, const TaskSpec *spec)
{
    int64_t id = ++ctx->team->counts.tasks;
    Task *task = record_ensure(ctx, TEAM_KEY(ctx, TABLE_TASKS, id), &TASK_TYPE);
    *task = (Task){
        .identity.id = id,
        .spec = *spec,
        .created_at = ctx->command->now,
        .actor = responsible_lead(ctx),
    };
    if (!spec->max_attempts)
        task->spec.max_attempts = spec->command ? COMMAND_ATTEMPTS : AGENT_ATTEMPTS;
    globs_normalise(ctx, &task->spec.paths, NULL);
    task_assign(ctx, task, spec->assignee, NULL);
    task_set_status(ctx, task, TASK_PENDING, EVENT_TASK_CREATED, spec->subject);
    return task;
}

static bool is_run_with_code(const Context *ctx)
{
    return ctx->team->spec.one_run && ctx->team->has_code;
}

/* The team's first tasks are the blueprint's, so only those of a later request can be unplanned. */
static void add_requested_tasks(Context *ctx, NewTaskList tasks, int64_t first)
{
    LIST_EACH (task, tasks)
        add_task(ctx, &task->spec)->code.unplanned = first > 1 && is_run_with_code(ctx);
}

/* `waiter` is an index among the new tasks, of which the first has the id `first`. */
static void add_edge(Context *ctx, int64_t first, int64_t waiter, const Edge *edge)
{
    int64_t blocker = edge->task ? edge->task : first + edge->index;
    if (graph_is_join(blocker))
        graph_link_to_join(ctx, first + waiter, blocker);
    else
        graph_link(ctx, first + waiter, task_get(ctx, blocker), edge->kind);
}

void tasks_visit_staged(Context *ctx, const Key *row, int64_t subject)
{
    StagedPart part;
    record_read(ctx, *row, &STAGED_PART_TYPE, &part);
    store_delete(ctx->store, *row);
    add_requested_tasks(ctx, part.tasks, subject);
    LIST_EACH (edge, part.edges)
        add_edge(ctx, subject, edge->waiter, &edge->blocker);
}

/*
 * The user has asked to merge exactly the work so far, perhaps into a branch of their own, so no task may be
 * added.
 */
static bool check_not_merging(const Context *ctx, GError **error)
{
    return !is_run_with_code(ctx) || !ctx->team->merging_after ||
           fail(error, ERROR_CONFLICT,
                "team %s is open only for a merge; once that has ended, `lead resume TEXT` adds a task",
                ctx->team->spec.name);
}

bool tasks_add(Context *ctx, NewTaskList tasks, GError **error)
{
    int64_t first = ctx->team->counts.tasks + 1;
    const StagedTasks *staged = ctx->command->staged;
    if (!check_not_merging(ctx, error) || !check_new_tasks(ctx, tasks, false, error))
        return false;
    if (staged) {
        store_delete(ctx->store, KEY(NO_TEAM, TABLE_LOOSE_UPLOADS, staged->upload));
        walk_rows(ctx, WALK_ADD_STAGED, KEY(NO_TEAM, TABLE_STAGED, staged->upload), first);
        return true;
    }
    add_requested_tasks(ctx, tasks, first);
    for (size_t i = 0; i < tasks.len; i++)
        LIST_EACH (edge, tasks.items[i].blockers)
            add_edge(ctx, first, (int64_t)i, edge);
    return true;
}

bool task_add_derived(Context *ctx, NewTask task, GError **error)
{
    if (!check_new_tasks(ctx, (NewTaskList){&task, 1, 1}, true, error))
        return false;
    int64_t id = add_task(ctx, &task.spec)->identity.id;
    LIST_EACH (edge, task.blockers)
        add_edge(ctx, id, 0, edge);
    return true;
}

/*
 * A worker that reviews or tries out work may not add tasks, because the new tasks' work would not be covered
 * by the worker's verdict or by later rounds of review.
 */
static bool check_may_add(const Context *ctx, const Task *held_task, GError **error)
{
    if (!held_task || !is_run_with_code(ctx))
        return check_not_merging(ctx, error);
    if (held_task->spec.review || held_task->judged)
        return fail(error, ERROR_FORBIDDEN,
                    "task %" PRId64 " is a review, which creates no tasks; to have something changed, call "
                    "TaskUpdate with the verdict `request_changes` and your findings",
                    held_task->identity.id);
    if (held_task->spec.competes)
        return fail(error, ERROR_FORBIDDEN,
                    "task %" PRId64 " is an entry in a contest, so do all of it yourself",
                    held_task->identity.id);
    return !held_task->spec.discards ||
           fail(error, ERROR_FORBIDDEN,
                "task %" PRId64
                " only tries the work, and creates no tasks; if something must change, fail it "
                "and say what you saw",
                held_task->identity.id);
}

/* Only the fields that a worker may choose are copied from its request. */
static bool add_for_worker(Context *ctx, const NewTask *given, GError **error)
{
    const Member *self = ctx->self;
    const TaskSpec *spec = &given->spec;
    if (spec->command || spec->env.len || spec->follow_up || spec->check)
        return fail(error, ERROR_FORBIDDEN, "a worker's task carries no command, variables or template");
    if (!check_blockers(ctx, given, error))
        return false;
    Task *held_task = self->claim.task ? task_get(ctx, self->claim.task) : NULL;
    NewTask task = {
        .blockers = given->blockers,
        .spec = {.subject = spec->subject,
                 .description = spec->description,
                 .active_form = spec->active_form,
                 .metadata = spec->metadata,
                 .paths = spec->paths,
                 .assignee = spec->assignee,
                 .role = spec->role,
                 .hosts = self->spec.hosts,
                 .plan = self->spec.plan || (held_task && held_task->spec.plan)},
    };
    if (held_task && held_task->spec.follow_up && held_task->spec.follow_up->when == TRIGGER_REQUEST)
        return followup_add(ctx, held_task, task, EDGE_AFTER, error);
    if (!check_may_add(ctx, held_task, error))
        return false;
    bool builds_on_held_work =
        held_task && is_run_with_code(ctx) && (!held_task->spec.duty || held_task->spec.duty == DUTY_RESOLVE);
    /*
     * The task is assigned to its creator, because an idle member that cannot write might otherwise take the
     * task.
     */
    if (builds_on_held_work && !self->spec.read_only && !spec->assignee && !spec->role)
        task.spec.assignee = self->spec.name;
    if (builds_on_held_work ? !followup_attach(ctx, held_task, task, EDGE_AFTER, error)
                            : !task_add_derived(ctx, task, error))
        return false;
    Task *added = task_get(ctx, ctx->team->counts.tasks);
    added->creator = self->id;
    added->code.unplanned = is_run_with_code(ctx);
    return true;
}

TasksAdded tasks_added_view(Context *ctx, int64_t first, int64_t count)
{
    Task *task = count == 1 && first <= ctx->team->counts.tasks ? ARENA_NEW(ctx->arena, Task) : NULL;
    if (task)
        *task = task_view(ctx, task_get(ctx, first));
    return (TasksAdded){first, count, task};
}

HANDLER(task_add, TaskAdd, TasksAdded)
{
    int64_t first = ctx->team->counts.tasks + 1, count = count_requested(ctx, request->tasks);
    if (ctx->self && count > 1)
        return fail(error, ERROR_FORBIDDEN, "a worker adds one task at a time");
    if (!fence_check(ctx, request->fence, error) ||
        !(ctx->self ? add_for_worker(ctx, request->tasks.items, error)
                    : tasks_add(ctx, request->tasks, error)))
        return false;
    team_settle(ctx);
    *reply = tasks_added_view(ctx, first, count);
    return true;
}

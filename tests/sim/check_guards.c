/*
 * Reviews, hard gates and decisions guard the tasks that wait for them. Only an approval or a person's own
 * request lifts a guard, and no task escapes a guard that stands, so no merge passes one.
 */
#include "schemas/duties.h"
#include "tests/sim/checks.h"

static bool is_guard(const Task *task)
{
    return task_is_question(&task->spec) || task->spec.review;
}

static bool waits_through(const TeamRecords *team, int64_t task, int64_t guard, bool *seen)
{
    LIST_EACH (edge, team->edges) {
        if (edge->task != task || edge->kind != EDGE_AFTER || seen[edge->blocker])
            continue;
        seen[edge->blocker] = true;
        if (edge->blocker == guard || (task_in(team, edge->blocker)->status != TASK_COMPLETED &&
                                       waits_through(team, edge->blocker, guard, seen)))
            return true;
    }
    return false;
}

/* Whether the task needs the guard to succeed, directly or through tasks that have not completed. */
static bool is_behind(const TeamRecords *team, int64_t task, int64_t guard)
{
    g_autofree bool *seen = g_new0(bool, team->tasks.len + 1);
    return waits_through(team, task, guard, seen);
}

static bool is_set_by_person(const Change *change, const TeamRecords *team, const Task *task)
{
    const TaskUpdate *update = change_request(change, team, OP_TASK_UPDATE);
    return update && update->task == task->identity.id && change_is_by_person(change);
}

static bool is_approved_by_person(const Change *change, const TeamRecords *team, const Task *old)
{
    const ApprovalDecide *decision = change_request(change, team, OP_APPROVAL_DECIDE);
    return decision && decision->approve && decision->id == old->question && change_is_by_person(change);
}

/* A review may be waived if it is optional, or reviews a part that was waived. A later round never may. */
static bool may_be_waived(const TeamRecords *before, const TeamRecords *after, const Task *review)
{
    if (!review->parent)
        return review->spec.optional;
    return task_in(before, review->parent)->status == TASK_PENDING &&
           task_in(after, review->parent)->status == TASK_COMPLETED;
}

static bool has_new_guard(const TeamRecords *before, const TeamRecords *after, int64_t task)
{
    for (int64_t id = before->team.counts.tasks + 1; id <= after->team.counts.tasks; id++)
        if (is_guard(task_in(after, id)) && edge_in(after, task, id) == EDGE_AFTER)
            return true;
    return false;
}

/* A person may answer a decision or an objection by resuming the run, if another review takes its place. */
static bool is_reviewed_again(const Change *change, const TeamRecords *before, const TeamRecords *after,
                              int64_t guard)
{
    LIST_EACH (edge, before->edges) {
        const Task *waiter = task_in(after, edge->task);
        if (edge->blocker == guard && edge->kind == EDGE_AFTER && waiter->parent != guard &&
            waiter->status != TASK_COMPLETED && !has_new_guard(before, after, edge->task))
            return false;
    }
    return change_request(change, after, OP_TEAM_RESUME) && change_is_by_person(change);
}

static void check_verdict(const Change *change, const TeamRecords *before, const TeamRecords *after,
                          const Task *review)
{
    if (review->end.verdict == VERDICT_APPROVE || review->objects)
        return;
    LIST_EACH (edge, before->edges) {
        const Task *waiter = task_in(after, edge->task);
        if (edge->blocker == review->identity.id && edge->kind == EDGE_AFTER &&
            waiter->parent != edge->blocker && waiter->status != TASK_COMPLETED)
            REQUIRE(change->world, has_new_guard(before, after, edge->task),
                    "P9: task %" PRId64 " gets past the review %" PRId64 ", which did not approve",
                    edge->task, edge->blocker);
    }
}

static void check_lifted(const Change *change, const TeamRecords *before, const TeamRecords *after,
                         const Task *old)
{
    const Task *task = task_in(after, old->identity.id);
    const Member *worker = change_worker(change, NULL);
    bool by_reviewer = worker && old->holder == worker->id;
    bool rightly = task_is_question(&old->spec)
                       ? is_approved_by_person(change, after, old)
                       : by_reviewer || (worker && may_be_waived(before, after, old));
    rightly |= old->spec.duty == DUTY_DECISION && is_reviewed_again(change, before, after, old->identity.id);
    REQUIRE(change->world, rightly || is_set_by_person(change, after, task),
            "P9: task %" PRId64 ", which guards the work, was settled by one that may not", old->identity.id);
    if (task->spec.review && !task_is_question(&task->spec))
        check_verdict(change, before, after, task);
}

/* For a task that completed without being run. */
static void check_no_short_cut(const Change *change, const TeamRecords *before, const TeamRecords *after,
                               int64_t skipped)
{
    LIST_EACH (guard, after->tasks) {
        int64_t id = guard->identity.id;
        if (!(guard->objects || (is_guard(guard) && guard->status != TASK_COMPLETED)) ||
            !is_behind(before, skipped, id))
            continue;
        LIST_EACH (edge, before->edges)
            if (edge->blocker == skipped && edge->kind == EDGE_AFTER &&
                task_in(after, edge->task)->status != TASK_COMPLETED)
                REQUIRE(change->world, is_behind(after, edge->task, id),
                        "P9: with task %" PRId64 " skipped, task %" PRId64 " gets round task %" PRId64,
                        skipped, edge->task, id);
    }
}

static bool is_with_a_person(const TeamRecords *team, const Task *objection)
{
    LIST_EACH (task, team->tasks)
        if (task->parent == objection->identity.id && task->spec.duty == DUTY_DECISION)
            return !objection->spec.review;
    return false;
}

static void check_new_merge(const World *world, const TeamRecords *team, int64_t merge)
{
    LIST_EACH (task, team->tasks) {
        EdgeKind edge = edge_in(team, merge, task->identity.id);
        bool is_called_off = task->status == TASK_CANCELLED && !task->swept;
        bool guards = task->objects ? !is_with_a_person(team, task)
                                    : (is_guard(task) || task->spec.picks_one) && !is_called_off;
        /* The commits of a contest's winner reach the merge through its judge. */
        REQUIRE(world, guards ? edge == EDGE_AFTER : edge || !task_passes_on_commits(task) || task->won,
                "P9: the merge %" PRId64 " does not wait for task %" PRId64, merge, task->identity.id);
    }
}

/* The blueprint's tasks end with its merge. 0 if it has none. */
static int64_t end_of_blueprint(const TeamRecords *team)
{
    LIST_EACH (task, team->tasks)
        if (task->spec.duty == DUTY_MERGE)
            return task->identity.id;
    return 0;
}

static bool is_reviewed_run(const TeamRecords *team)
{
    for (int64_t id = 1, end = end_of_blueprint(team); id < end; id++) {
        const Task *task = task_in(team, id);
        if ((task->spec.review && task->status != TASK_CANCELLED) ||
            (task->spec.follow_up && task->spec.follow_up->review))
            return true;
    }
    return false;
}

static bool is_unforeseen(const TeamRecords *team, const Task *task)
{
    const Task *parent = task_in(team, task->parent);
    if (!parent)
        return task->identity.id > end_of_blueprint(team) && task->spec.duty != DUTY_MERGE &&
               !task->spec.review && !task->judged;
    return task->creator && (!parent->spec.follow_up || parent->spec.follow_up->when != TRIGGER_REQUEST);
}

/* A resolved conflict, or what a lead or a worker has added to a run. */
static void check_unforeseen_work(const World *world, const TeamRecords *team, const Task *work)
{
    int64_t id = work->identity.id;
    if (!work->commit || work->objects || !team->team.spec.one_run || !end_of_blueprint(team) ||
        !is_unforeseen(team, work))
        return;
    bool is_merged = false, is_reviewed = !is_reviewed_run(team);
    LIST_EACH (task, team->tasks) {
        bool is_next = edge_in(team, task->identity.id, id) == EDGE_AFTER && task->status != TASK_COMPLETED;
        is_merged |= is_next && task->spec.duty == DUTY_MERGE;
        is_reviewed |= is_next && task->spec.review && !task->spec.optional;
    }
    REQUIRE(world, is_merged, "P9: no merge waits for the work of task %" PRId64, id);
    REQUIRE(world, is_reviewed, "P9: no review waits for the work of task %" PRId64, id);
}

static void check_completion(const Change *change, const TeamRecords *before, const TeamRecords *after,
                             const Task *old)
{
    const Member *worker = change_worker(change, NULL);
    if (is_guard(old))
        check_lifted(change, before, after, old);
    check_unforeseen_work(change->world, after, task_in(after, old->identity.id));
    if (change_is_by_person(change) || (worker && old->holder == worker->id))
        return;
    REQUIRE(change->world, old->spec.duty != DUTY_MERGE,
            "P8: the merge %" PRId64 " completed without running", old->identity.id);
    check_no_short_cut(change, before, after, old->identity.id);
}

void check_guard_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    bool merges =
        change_request(change, after, OP_TEAM_MERGE) || change_request(change, after, OP_TEAM_RESUME);
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (!old && merges && task->spec.duty == DUTY_MERGE)
            check_new_merge(change->world, after, task->identity.id);
        REQUIRE(change->world,
                !old || !old->objects || task->objects ||
                    is_reviewed_again(change, before, after, old->identity.id),
                "P9: the objection of task %" PRId64 " is gone, and no review follows", task->identity.id);
        if (!old || old->status == task->status)
            continue;
        if (task->status == TASK_COMPLETED)
            check_completion(change, before, after, old);
        REQUIRE(change->world,
                !is_guard(old) || task->status != TASK_CANCELLED || task->swept ||
                    change_is_by_person(change),
                "P9: task %" PRId64 ", which guards the work, was cancelled by no person", old->identity.id);
    }
}

void check_question_records(const World *world, const TeamRecords *team)
{
    LIST_EACH (approval, team->approvals) {
        Question about = approval->question;
        if (approval->state == APPROVAL_OPEN &&
            (about == QUESTION_GATE || about == QUESTION_REVIEW || about == QUESTION_RETRY))
            REQUIRE(world,
                    task_in(team, approval->task)->status == TASK_PENDING &&
                        task_in(team, approval->task)->question == approval->id,
                    "approval %" PRId64 " is open, and its task does not wait for it", approval->id);
    }
    LIST_EACH (task, team->tasks)
        if (task->status == TASK_PENDING && is_for_a_person(task) && team->team.state == TEAM_RUNNING &&
            blockers_allow(team, task))
            REQUIRE(world, task->question && team->approvals.items[task->question - 1].state == APPROVAL_OPEN,
                    "P5: task %" PRId64 " waits for an answer, and nobody is asked", task->identity.id);
}

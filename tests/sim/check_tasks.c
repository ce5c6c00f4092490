/* Claims (P4), the graph (P5), and what a worker may do to a task (P8). */
#include "tests/sim/checks.h"

static void check_no_cycle(const World *world, const TeamRecords *team)
{
    g_autofree size_t *depth = g_new0(size_t, team->tasks.len + 1);
    for (bool deepened = true; deepened;) {
        deepened = false;
        LIST_EACH (edge, team->edges) {
            if (depth[edge->task] > depth[edge->blocker])
                continue;
            depth[edge->task] = depth[edge->blocker] + 1;
            deepened = true;
            REQUIRE(world, depth[edge->task] < team->tasks.len, "P5: the tasks have a cycle");
        }
    }
}

static bool is_barred(const TeamRecords *team, const Task *task)
{
    LIST_EACH (edge, team->edges) {
        const Task *blocker = task_in(team, edge->blocker);
        if (edge->task == task->identity.id && (edge->kind == EDGE_AFTER || blocker->scheduling.held_up) &&
            is_over(blocker) && !has_succeeded(blocker))
            return true;
    }
    return false;
}

static bool someone_can_take(const TeamRecords *team, const Task *task)
{
    LIST_EACH (member, team->members)
        if (fits(task, member) && !is_gone(member) &&
            (is_expected(member) || has_place(team, member, task, false)))
            return true;
    return false;
}

static bool is_behind_an_idle_lock(const TeamRecords *team, const Task *task)
{
    LIST_EACH (lock, team->locks) {
        const Member *holder = member_in(team, lock->member);
        LIST_EACH (path, task->spec.paths)
            if ((holder->scheduling.roster == ROSTER_IDLE || holder->scheduling.roster == ROSTER_DORMANT) &&
                !(fits(task, holder) && has_place(team, holder, task, false)) &&
                globs_conflict(lock->path, *path))
                return !team->team.spec.one_run;
    }
    return false;
}

static void check_stuck(const World *world, const TeamRecords *team, const Task *task)
{
    bool ready = blockers_allow(team, task);
    REQUIRE(world, task->stuck || team->team.state != TEAM_ARCHIVED,
            "P5: task %" PRId64 " is left pending in an archived team, with no cause", task->identity.id);
    /* Members leave while a team stops, which says nothing about whether its tasks are stuck. */
    if (ready && team->team.state != TEAM_RUNNING)
        return;
    bool cannot_run = ready ? !is_for_a_person(task) &&
                                  (!someone_can_take(team, task) || is_behind_an_idle_lock(team, task))
                            : is_barred(team, task);
    REQUIRE(world, !task->scheduling.held_up || !ready || is_behind_an_idle_lock(team, task),
            "P5: no idle lock holds up task %" PRId64, task->identity.id);
    REQUIRE(world, cannot_run || !task->stuck, "P5: task %" PRId64 " is stuck without cause: %s",
            task->identity.id, task->stuck);
    REQUIRE(world, !cannot_run || task->stuck, "P5: task %" PRId64 " cannot run, and does not say so",
            task->identity.id);
}

void check_task_records(const World *world, const TeamRecords *team)
{
    check_no_cycle(world, team);
    LIST_EACH (task, team->tasks) {
        const Member *holder = member_in(team, task->holder);
        REQUIRE(world,
                task->status == TASK_IN_PROGRESS ? holder && holder->claim.task == task->identity.id
                                                 : !holder,
                "P4: task %" PRId64 " is %s, which its claims belie", task->identity.id,
                enum_name(&TASK_STATUS_TYPE, task->status));
        if (task->status == TASK_PENDING)
            check_stuck(world, team, task);
    }
}

static bool goes_before(const Task *first, const Task *second)
{
    return first->spec.priority != second->spec.priority ? first->spec.priority > second->spec.priority
                                                         : first->identity.id < second->identity.id;
}

static void check_new_claim(const Change *change, const TeamRecords *before, const TeamRecords *after,
                            const Task *task)
{
    const World *world = change->world;
    const Member *holder = member_in(after, task->holder), *worker = change_worker(change, NULL);
    int64_t id = task->identity.id;
    REQUIRE(world, task->fence > before->team.fence && task->fence <= after->team.fence,
            "P4: the token of task %" PRId64 " did not rise", id);
    REQUIRE(world, blockers_allow(after, task), "P5: task %" PRId64 " started before its blockers allowed",
            id);
    REQUIRE(world, holder && fits(task, holder) && has_place(after, holder, task, false),
            "P8: task %" PRId64 " went to one that does not fit", id);
    REQUIRE(world, after->team.state == TEAM_RUNNING && holder->state != MEMBER_DRAINING,
            "task %" PRId64 " was claimed during a stop", id);
    if (worker && worker->id == holder->id && change_request(change, after, OP_TASK_UPDATE))
        return;
    LIST_EACH (other, after->tasks)
        REQUIRE(world, !goes_before(other, task) || !could_claim(after, holder, other),
                "task %" PRId64 " went before task %" PRId64, id, other->identity.id);
}

static bool same_result(const Task *old, const Task *task)
{
    return g_strcmp0(old->end.result, task->end.result) == 0 && old->end.verdict == task->end.verdict;
}

static bool may_waive(const TeamRecords *before, const TeamRecords *after, const Member *worker,
                      const Task *old)
{
    const Task *parent = task_in(before, old->parent);
    if (edge_in(before, old->identity.id, worker->claim.task) &&
        (old->spec.optional || (old->creator == worker->id && old->parent == worker->claim.task)))
        return true;
    return parent && parent->status == TASK_PENDING && task_in(after, old->parent)->status == TASK_COMPLETED;
}

/* The end of one task of a contest may end the judge's task, and with it the other entries. */
static bool is_ended_by_contest(const TeamRecords *before, const TeamRecords *after, const Task *old,
                                const Task *task)
{
    size_t candidates = 0;
    bool is_judged = false;
    LIST_EACH (other, after->tasks) {
        candidates += other->spec.competes && other->commit;
        is_judged |= other->spec.picks_one && other->status == TASK_COMPLETED &&
                     task_in(before, other->identity.id)->status != TASK_COMPLETED;
    }
    if (task->spec.picks_one)
        return old->status == TASK_PENDING && candidates < 2 &&
               task->status == (candidates ? TASK_COMPLETED : TASK_FAILED);
    return task->spec.competes && is_judged && task->status == TASK_CANCELLED;
}

static void check_worker_change(const Change *change, const TeamRecords *after, const Task *old,
                                const Task *task)
{
    const TeamRecords *before = team_in(change->before, after->team.id);
    const Member *worker = change_worker(change, NULL);
    bool is_ended_by_rollout = old->spec.max_failures.set && old->status == TASK_PENDING &&
                               (task->status == TASK_FAILED || task->status == TASK_CANCELLED);
    if (is_ended_by_rollout || is_ended_by_contest(before, after, old, task) ||
        (old->status == TASK_PENDING && task->status == TASK_COMPLETED &&
         may_waive(before, after, worker, old)))
        return;
    const TurnEnd *end = change_request(change, after, OP_TURN_END);
    bool holds = old->holder == worker->id && (!end || end->fence == old->fence);
    bool made = old->creator == worker->id && old->status == TASK_PENDING;
    bool stays_with_it =
        holds && (task->spec.escalates || task->spec.retest) && task->assignee_id == worker->id;
    const Task *winner = NULL;
    LIST_EACH (other, after->tasks)
        winner = other->won && !task_in(before, other->identity.id)->won ? other : winner;
    bool goes_to_winner =
        winner && !old->assignee_id && task->code.unplanned && !g_strcmp0(task->spec.assignee, winner->owner);
    bool moved = old->status == TASK_PENDING
                     ? task->status == TASK_COMPLETED || task->status == TASK_FAILED ||
                           (task->status == TASK_CANCELLED && !made)
                     : task->status != old->status || task->fence != old->fence;
    REQUIRE(change->world, holds || (!moved && same_result(old, task)),
            "P4: %s settled task %" PRId64 " without its claim", worker->spec.name, task->identity.id);
    REQUIRE(change->world,
            made || (g_str_equal(old->spec.subject, task->spec.subject) &&
                     old->spec.priority == task->spec.priority &&
                     (old->assignee_id == task->assignee_id || stays_with_it || goes_to_winner)),
            "P8: %s edited task %" PRId64, worker->spec.name, task->identity.id);
    REQUIRE(change->world, !holds || task->status != TASK_COMPLETED || worker->claim.phase == PHASE_WORK,
            "P9: task %" PRId64 " completed before its plan was approved", task->identity.id);
}

/* After three failures a task is not tried again without a person's answer, unless it has more retries. */
static void check_ladder(const Change *change, const Task *old, const Task *task)
{
    if (!task->spec.escalates || task->tries.failures <= old->tries.failures)
        return;
    bool is_spent = task->tries.failures > MAX(task->spec.retries, 2);
    bool goes_on = task->status == TASK_IN_PROGRESS || (task->status == TASK_PENDING && !task->question);
    REQUIRE(change->world, is_spent ? !goes_on : goes_on || task->status == TASK_DEFERRED,
            "task %" PRId64 " has left the retry ladder after %" PRId64 " failures", task->identity.id,
            task->tries.failures);
}

static void check_saved_result(const Change *change, const TeamRecords *after, const Task *old,
                               const Task *task)
{
    if (!task->spec.saves || old->status == TASK_COMPLETED || task->status != TASK_COMPLETED)
        return;
    const StateFile *file = file_in(after, task->spec.saves);
    REQUIRE(change->world,
            file && (g_str_equal(file->content, task->end.result ? task->end.result : "") ||
                     g_ascii_strcasecmp(file->by, task->owner ? task->owner : "lead") == 0 || !old->holder),
            "the result of task %" PRId64 " is not in %s", task->identity.id, task->spec.saves);
}

static void check_old_task(const Change *change, TeamRecords *after, const Task *old, const Task *task)
{
    bool by_worker = change_worker(change, NULL) != NULL;
    bool claim_ended = old->holder && (!task->holder || task->fence != old->fence);
    REQUIRE(change->world,
            old->status != TASK_COMPLETED || (task->status == TASK_COMPLETED && same_result(old, task)),
            "task %" PRId64 " changed after it completed", task->identity.id);
    if (by_worker)
        check_worker_change(change, after, old, task);
    bool goes_on = task->status == TASK_PENDING || task->status == TASK_IN_PROGRESS;
    if (claim_ended && (!by_worker || (goes_on && !change_request(change, after, OP_TURN_END))))
        *LIST_PUSH(change->after->arena, &after->taken) = old->fence;
    bool by_lead =
        change_request(change, after, OP_TASK_UPDATE) || change_request(change, after, OP_TEAM_MERGE);
    if (claim_ended && !by_worker && by_lead &&
        team_in(change->before, after->team.id)->team.state != TEAM_STOPPING)
        *LIST_PUSH(change->after->arena, &after->revoked) = old->fence;
    check_ladder(change, old, task);
    check_saved_result(change, after, old, task);
    REQUIRE(change->world,
            !claim_ended || by_worker || change_is_by_person(change) || !task->spec.command ||
                task->spec.max_attempts > 1 || task->question || !goes_on,
            "P4: the command of task %" PRId64 " runs again after its only attempt", task->identity.id);
}

static void check_new_task(const Change *change, const TeamRecords *before, const TeamRecords *after,
                           const Task *task)
{
    const Member *worker = change_worker(change, NULL);
    int64_t id = task->identity.id;
    REQUIRE(change->world, !task->creator || change_request(change, after, OP_TASK_ADD),
            "P8: task %" PRId64 " counts as a worker's own, though none added it", id);
    if (worker && change_request(change, after, OP_TASK_ADD))
        REQUIRE(change->world,
                !task->spec.command && (task->spec.plan || !worker->spec.plan || task->spec.review),
                "P8: a worker's task %" PRId64 " has a command, or sheds the need for a plan", id);
    LIST_EACH (edge, before->edges) {
        const Task *waiter = task_in(before, edge->task);
        if (edge->blocker == task->parent && waiter->parent != task->parent &&
            waiter->status != TASK_COMPLETED &&
            !(waiter->fix.origin && task_in(after, task->parent)->fix.origin))
            REQUIRE(change->world, edge_in(after, edge->task, id),
                    "P5: task %" PRId64 " does not wait for the follow-up %" PRId64, edge->task, id);
    }
}

static void check_edge(const World *world, const TeamRecords *team, Dependency wanted)
{
    EdgeKind kind = edge_in(team, wanted.task, wanted.blocker);
    REQUIRE(world, kind == EDGE_AFTER || (kind && wanted.kind == EDGE_AFTER_END),
            "P5: task %" PRId64 " does not wait for task %" PRId64 " as it was told to", wanted.task,
            wanted.blocker);
}

static NewTaskList tasks_asked_for(const Change *change, const TeamRecords *team)
{
    const TaskAdd *add = change_request(change, team, OP_TASK_ADD);
    const TeamCreate *create = change_request(change, team, OP_TEAM_CREATE);
    const TeamResume *resume = change_request(change, team, OP_TEAM_RESUME);
    if (add || create)
        return add ? add->tasks : create->tasks;
    return resume ? resume->tasks : (NewTaskList){0};
}

static void check_edges(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const World *world = change->world;
    NewTaskList added = tasks_asked_for(change, after);
    int64_t first = before->team.counts.tasks + 1;
    for (size_t i = 0; i < added.len; i++)
        LIST_EACH (edge, added.items[i].blockers)
            check_edge(
                world, after,
                (Dependency){first + (int64_t)i, edge->task ? edge->task : first + edge->index, edge->kind});
    LIST_EACH (edge, before->edges)
        check_edge(world, after, *edge);
    const TaskUpdate *update = change_request(change, after, OP_TASK_UPDATE);
    if (!update)
        return;
    LIST_EACH (blocker, update->add_blocked_by)
        check_edge(world, after, (Dependency){update->task, *blocker, EDGE_AFTER});
    LIST_EACH (waiter, update->add_blocks)
        check_edge(world, after, (Dependency){*waiter, update->task, EDGE_AFTER});
}

void check_task_changes(const Change *change, const TeamRecords *before, TeamRecords *after)
{
    bool lead_unlocks = change_request(change, after, OP_LOCK_RELEASE) && !change_worker(change, NULL);
    check_edges(change, before, after);
    while ((int64_t)after->claimants.len < after->team.fence)
        *LIST_PUSH(change->after->arena, &after->claimants) = 0;
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (old)
            check_old_task(change, after, old, task);
        else
            check_new_task(change, before, after, task);
        REQUIRE(change->world, before->team.state != TEAM_STOPPING || !task->stuck || (old && old->stuck),
                "P5: the stop made task %" PRId64 " stuck, which fails the run", task->identity.id);
        if (task->fence != (old ? old->fence : 0)) {
            check_new_claim(change, before, after, task);
            after->claimants.items[task->fence - 1] = task->holder;
        } else if (task->holder && lead_unlocks) {
            *LIST_PUSH(change->after->arena, &after->unlocked) = task->fence;
        }
    }
}

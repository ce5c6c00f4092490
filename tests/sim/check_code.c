/* Commits (P4): only work under the claim that stands is accepted, built on or gone on from. */
#include "schemas/duties.h"
#include "tests/sim/checks.h"

static const Parcel *parcel_in(const TeamRecords *team, int64_t id)
{
    return id >= 1 && (size_t)id <= team->parcels.len ? &team->parcels.items[id - 1] : NULL;
}

static void check_copy(const Change *change, const TeamRecords *after, const Parcel *copy)
{
    const Parcel *latest = NULL;
    LIST_EACH (parcel, after->parcels)
        if (parcel->id < copy->id && parcel->kind == PARCEL_MERGED && parcel->accepted)
            latest = parcel;
    REQUIRE(change->world, !change_worker(change, NULL) && latest && latest->id == copy->copy_of,
            "P4: parcel %" PRId64 " became the result, and is no lead's copy of the latest merge", copy->id);
}

static void check_new_parcel(const Change *change, TeamRecords *after, const Parcel *parcel)
{
    const ParcelPut *put = change_request(change, after, OP_PARCEL_PUT);
    const Member *worker = change_worker(change, NULL);
    REQUIRE(change->world, put && parcel->accepted == (parcel->copy_of != 0) && !parcel->delivered,
            "P8: parcel %" PRId64 " is not as it may be put", parcel->id);
    REQUIRE(change->world, !worker || g_str_equal(parcel->member, worker->spec.name),
            "P8: parcel %" PRId64 " is stamped with another maker", parcel->id);
    *LIST_PUSH(change->after->arena, &after->parcel_fences) = put->fence;
    if (parcel->copy_of)
        check_copy(change, after, parcel);
    if (parcel->copy_of || (parcel->kind != PARCEL_WORK && parcel->kind != PARCEL_MERGED))
        return;
    REQUIRE(change->world, worker && worker->claim.task == parcel->task && worker->claim.fence == put->fence,
            "P4: parcel %" PRId64 " was offered without its claim", parcel->id);
    REQUIRE(change->world, worker->claim.phase == PHASE_WORK && !worker->spec.read_only,
            "P9: parcel %" PRId64 " comes from one that may not write", parcel->id);
}

static void check_acceptance(const Change *change, const TeamRecords *before, const TeamRecords *after,
                             const Parcel *parcel)
{
    const Task *old = task_in(before, parcel->task), *task = task_in(after, parcel->task);
    const Member *worker = change_worker(change, NULL);
    REQUIRE(change->world,
            worker && old && old->holder == worker->id && task->status == TASK_COMPLETED &&
                after->parcel_fences.items[parcel->id - 1] == old->fence && parcel->kind != PARCEL_SAVED &&
                g_strcmp0(task->commit, parcel->commit) == 0,
            "P4: parcel %" PRId64 " was accepted, but its task did not complete under its claim", parcel->id);
}

static void check_draft(const Change *change, const TeamRecords *after, const Task *task)
{
    const Parcel *draft = parcel_in(after, task->code.draft);
    int64_t fence = after->parcel_fences.items[task->code.draft - 1];
    const Member *maker = member_in(after, claimant_in(after, fence));
    REQUIRE(change->world, draft->kind == PARCEL_SAVED && draft->task == task->identity.id && draft->commit,
            "task %" PRId64 " has a draft that is not its saved work", task->identity.id);
    REQUIRE(change->world, maker && g_ascii_strcasecmp(maker->spec.name, draft->member) == 0,
            "P8: the draft of task %" PRId64 " is by another than had its claim", task->identity.id);
    REQUIRE(change->world, !is_among(after->revoked, fence) && claimant_in(after, task->fence) == maker->id,
            "P4: what %s saved after it was fenced out is the draft of task %" PRId64, maker->spec.name,
            task->identity.id);
}

static void check_sources(const World *world, const TeamRecords *team, const Task *task)
{
    LIST_EACH (source, task->code.sources)
        REQUIRE(world, parcel_in(team, *source)->accepted || parcel_in(team, *source)->kind == PARCEL_TARGET,
                "P4: task %" PRId64 " starts from work that was not accepted", task->identity.id);
    int64_t result = 0;
    LIST_EACH (parcel, team->parcels)
        result = parcel->kind == PARCEL_MERGED && parcel->accepted ? parcel->id : result;
    REQUIRE(world, !result || is_among(task->code.sources, result),
            "task %" PRId64 " starts without the last merge", task->identity.id);
    LIST_EACH (edge, team->edges) {
        const Task *blocker = task_in(team, edge->blocker);
        if (edge->task == task->identity.id && task_passes_on_commits(blocker))
            REQUIRE(world, is_among(task->code.sources, blocker->code.parcel),
                    "task %" PRId64 " starts without the work of task %" PRId64, edge->task, edge->blocker);
    }
}

static void check_pull_question(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const PullSet *set = change_request(change, after, OP_PULL_SET);
    bool has_reopened = before->team.state == TEAM_ARCHIVED && after->team.state != TEAM_ARCHIVED;
    int64_t open = 0;
    LIST_EACH (approval, after->approvals)
        open += approval->question == QUESTION_PULL && approval->state == APPROVAL_OPEN;
    int64_t most = has_reopened || (set && set->withdraws && !set->question) ? 0 : 1;
    REQUIRE(change->world, open <= most, "%" PRId64 " questions about the pull request are open", open);
    REQUIRE(change->world, !set || !set->question || after->team.approvals > before->team.approvals,
            "a question about the pull request was not asked");
}

void check_code_changes(const Change *change, const TeamRecords *before, TeamRecords *after)
{
    check_pull_question(change, before, after);
    LIST_EACH (parcel, after->parcels) {
        const Parcel *old = parcel_in(before, parcel->id);
        if (!old)
            check_new_parcel(change, after, parcel);
        else if (parcel->accepted != old->accepted)
            check_acceptance(change, before, after, parcel);
    }
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        REQUIRE(change->world, !task->commit || parcel_in(after, task->code.parcel)->accepted,
                "P4: task %" PRId64 " has a commit that was not accepted", task->identity.id);
        if (task->code.draft != (old ? old->code.draft : 0))
            check_draft(change, after, task);
        if (task->holder && task->fence != (old ? old->fence : 0))
            check_sources(change->world, after, task);
    }
}

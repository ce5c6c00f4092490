/* Looking into worktrees, warnings about overlaps, and takeovers. */
#include "tests/sim/checks.h"

static bool writes_code(const TeamRecords *team, const Task *task)
{
    const Member *holder = member_in(team, task->holder);
    return holder && holder->spec.worktree && !holder->spec.read_only && !holder->spec.isolated &&
           !task->spec.duty && !task->spec.discards;
}

static void check_reporters(const Change *change, const TeamRecords *team)
{
    int writers = 0, reporters = 0;
    LIST_EACH (task, team->tasks) {
        writers += writes_code(team, task);
        reporters += writes_code(team, task) && task->code.reports_edits;
    }
    REQUIRE(change->world, !team->team.has_code || writers < 2 || reporters == writers,
            "%d tasks write side by side, and only %d report their changes", writers, reporters);
}

static const TaskEdits *edits_in(const TeamRecords *team, int64_t task, int64_t fence)
{
    LIST_EACH (edits, team->edits)
        if (edits->task == task && edits->fence == fence)
            return edits;
    return NULL;
}

static size_t count_known(const TaskEdits *edits, int64_t other_task)
{
    size_t count = 0;
    for (size_t i = 0; edits && i < edits->known.len; i++)
        count += edits->known.items[i].task == other_task;
    return count;
}

/* The models change single lines of one version of one file. */
static void check_overlaps(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const EditsPut *put = change_request(change, after, OP_EDITS_PUT);
    if (!put)
        return;
    const Claim *claim = &change_worker(change, NULL)->claim;
    REQUIRE(change->world, claim->task && claim->fence == put->fence,
            "P4: changes were reported without their claim");
    const TaskEdits *mine = edits_in(after, claim->task, claim->fence),
                    *earlier = edits_in(before, claim->task, claim->fence);
    int64_t notices = 0, news = 0;
    for (size_t i = before->messages.len; i < after->messages.len; i++)
        notices += after->messages.items[i].recipient == 0;
    LIST_EACH (task, after->tasks) {
        int64_t id = task->identity.id;
        const TaskEdits *theirs = edits_in(after, id, task->fence);
        news += count_known(mine, id) > count_known(earlier, id);
        bool collides = mine && theirs && theirs != mine && task->holder && mine->edits.len &&
                        theirs->edits.len && mine->edits.items->first == theirs->edits.items->first &&
                        mine->edits.items->content != theirs->edits.items->content;
        REQUIRE(change->world, !collides || count_known(mine, id),
                "nobody was told that tasks %" PRId64 " and %" PRId64 " overlap", claim->task, id);
    }
    REQUIRE(change->world, earlier ? notices == news : notices <= news,
            "the lead got %" PRId64 " notices of %" PRId64 " new overlaps", notices, news);
}

static void check_takeover(const Change *change, const Member *old, const Member *member)
{
    if (member->activity != ACTIVITY_TAKEN_OVER)
        return;
    REQUIRE(change->world, !member->claim.rest_end, "%s is taken over, and its wait for a message runs on",
            member->spec.name);
    if (old->activity != ACTIVITY_TAKEN_OVER)
        return;
    REQUIRE(change->world, !member->claim.task || member->claim.fence == old->claim.fence,
            "%s was given a task while it was taken over", member->spec.name);
    REQUIRE(change->world, member->lifecycle != LIFE_PARKED || old->lifecycle == LIFE_PARKED,
            "%s was parked while it was taken over", member->spec.name);
}

static void check_wish(const Change *change, const TeamRecords *after, const Member *old,
                       const Member *member)
{
    const DiffPut *put = change_request(change, after, OP_DIFF_PUT);
    if (old->diff_wish && !member->diff_wish && !is_gone(old))
        REQUIRE(change->world,
                put && change_worker(change, NULL) == old &&
                    put->answer.wish->serial == old->diff_wish->serial,
                "the wish to see the worktree of %s was dropped without an answer", member->spec.name);
}

void check_steering_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    check_reporters(change, after);
    check_overlaps(change, before, after);
    LIST_EACH (old, before->members) {
        check_takeover(change, old, member_in(after, old->id));
        check_wish(change, after, old, member_in(after, old->id));
    }
}

/* Only the work that a judge has picked goes on, and an isolated member deals with the lead alone. */
#include "schemas/duties.h"
#include "tests/sim/checks.h"

static void check_judged(const World *world, const TeamRecords *team, const Task *judge)
{
    const Task *winner = task_in(team, judge->end.winner);
    REQUIRE(world,
            winner && winner->won && task_is_candidate(winner) &&
                is_among(judge->code.sources, winner->code.parcel),
            "task %" PRId64 " judged a contest, and passes on no winner's work", judge->identity.id);
    LIST_EACH (entry, team->tasks)
        if (entry->spec.competes && entry != winner)
            REQUIRE(world,
                    !entry->won && (entry->status == TASK_COMPLETED ||
                                    (entry->status == TASK_CANCELLED && !entry->swept)),
                    "the entry %" PRId64 " is still in a contest that has ended", entry->identity.id);
}

static void check_no_losing_source(const World *world, const TeamRecords *team, const Task *task)
{
    LIST_EACH (source, task->code.sources) {
        const Parcel *parcel = &team->parcels.items[*source - 1];
        REQUIRE(world, parcel->kind != PARCEL_WORK || task_passes_on_commits(task_in(team, parcel->task)),
                "task %" PRId64 " starts from an entry that has not won", task->identity.id);
    }
}

bool are_kept_apart(const Member *sender, const Member *recipient)
{
    return sender && recipient && !sender->spec.leads && !recipient->spec.leads &&
           (sender->spec.isolated || recipient->spec.isolated);
}

void check_contest_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const World *world = change->world;
    LIST_EACH (task, after->tasks) {
        const Task *old = task_in(before, task->identity.id);
        if (task->spec.picks_one && task->status == TASK_COMPLETED && (!old || old->status != TASK_COMPLETED))
            check_judged(world, after, task);
        check_no_losing_source(world, after, task);
    }
    for (size_t i = before->messages.len; i < after->messages.len; i++) {
        const Message *message = &after->messages.items[i];
        REQUIRE(world,
                !are_kept_apart(member_in(after, message->sender), member_in(after, message->recipient)),
                "message %" PRId64 " passed between an isolated member and a teammate", message->id);
    }
    const Member *worker = change_worker(change, NULL);
    if (worker && worker->spec.isolated)
        REQUIRE(world,
                !change_request(change, after, OP_STATE_PUT) &&
                    !change_request(change, after, OP_LOCK_TAKE) &&
                    !change_request(change, after, OP_TASK_ADD),
                "%s is isolated, and left something for its teammates to find", worker->spec.name);
}

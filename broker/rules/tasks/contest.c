#include "broker/rules/tasks/contest.h"

#include "base/text.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/duties.h"

static IntList entries_of(Context *ctx, const Task *judge)
{
    IntList entries = {0};
    EDGE_EACH (edge, ctx, graph_blockers(ctx, judge->identity.id))
        if (task_get(ctx, edge.task)->spec.competes)
            *LIST_PUSH(ctx->arena, &entries) = edge.task;
    return entries;
}

IntList contest_candidates(Context *ctx, const Task *judge)
{
    IntList entries = judge->spec.picks_one ? entries_of(ctx, judge) : (IntList){0}, candidates = {0};
    LIST_EACH (id, entries)
        if (task_is_candidate(task_get(ctx, *id)))
            *LIST_PUSH(ctx->arena, &candidates) = *id;
    return candidates;
}

bool contest_check_pick(Context *ctx, const Task *task, GError **error)
{
    if (!task->spec.picks_one)
        return true;
    IntList candidates = contest_candidates(ctx, task);
    g_autoptr(GString) choices = g_string_new(NULL);
    LIST_EACH (id, candidates) {
        if (*id == task->end.winner)
            return !ctx->self || !text_is_empty(task->end.result) ||
                   fail(error, ERROR_INVALID, "give your reasons for the winner as the `result`");
        g_string_append_printf(choices, "%s%" PRId64, choices->len ? ", " : "", *id);
    }
    return fail(error, ERROR_INVALID,
                "task %" PRId64 " judges a contest, so it needs a `winner` from the entries that passed: %s",
                task->identity.id, choices->len ? choices->str : "none has");
}

bool contest_settle_unopposed(Context *ctx, Task *task)
{
    IntList candidates = contest_candidates(ctx, task);
    if (!task->spec.picks_one || candidates.len > 1)
        return false;
    task->end =
        (TaskResult){.error = "no entry passed the gates with a change, so there is nothing to judge"};
    if (candidates.len)
        task->end = (TaskResult){
            .winner = candidates.items[0],
            .result = arena_printf(ctx->arena,
                                   "Only entry %" PRId64
                                   " passed the gates with a change, so it wins. No judge has read it.",
                                   candidates.items[0])};
    task_end(ctx, task, candidates.len ? TASK_COMPLETED : TASK_FAILED);
    return true;
}

/* Tasks that `lead resume TEXT` added before there was a winner have no owner yet. */
static void assign_later_work(Context *ctx, const Task *judge, const char *winner)
{
    EDGE_EACH (edge, ctx, graph_dependents(ctx, judge->identity.id)) {
        Task *next = task_get(ctx, edge.task);
        if (next->code.unplanned && !next->holder && next->status != TASK_COMPLETED && !next->spec.command &&
            !next->assignee_id && !next->spec.role)
            task_assign(ctx, next, winner, NULL);
    }
}

void contest_conclude(Context *ctx, const Task *task)
{
    if (!task->spec.picks_one)
        return;
    IntList entries = entries_of(ctx, task);
    LIST_EACH (id, entries) {
        Task *entry = task_get(ctx, *id);
        entry->won = *id == task->end.winner;
        entry->swept = false;
        record_changed(ctx, entry);
        if (entry->won)
            assign_later_work(ctx, task, entry->owner);
        if (entry->status == TASK_COMPLETED || entry->status == TASK_CANCELLED)
            continue;
        /* The entry is cancelled, so that it neither fails the run nor runs again when the run is resumed. */
        if (!entry->end.error)
            entry->end.error = entry->stuck ? entry->stuck : "the contest ended first";
        claim_revoke(ctx, entry);
        task_end(ctx, entry, TASK_CANCELLED);
    }
}

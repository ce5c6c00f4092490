/* Requests that let a display stay up to date without polling. */
#include "broker/rules/core/handlers.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/teams/team.h"

enum {
    MAX_NEIGHBOURS = 50,
    /* A stamp is a hash of what a display shows, and this prime is the hash's multiplier. */
    STAMP_FACTOR = 1000003,
};

static int64_t mix_into_stamp(int64_t stamp, int64_t number)
{
    return (int64_t)(((uint64_t)stamp * STAMP_FACTOR + (uint64_t)number) & INT64_MAX);
}

/* Reporting usage does not change a member's revision, so the usage is mixed in too. */
static int64_t mix_member(int64_t stamp, const Member *member)
{
    const int64_t parts[] = {member->revision, member->tokens.value, member->micro_usd.value,
                             member->context_percent.value, member->compactions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        stamp = mix_into_stamp(stamp, parts[i]);
    return stamp;
}

static int64_t team_stamp(Context *ctx)
{
    int64_t stamp = ctx->team->events;
    for (int64_t id = 1; id <= ctx->team->members; id++)
        stamp = mix_member(stamp, member_get(ctx, id));
    return stamp;
}

HANDLER(team_watch, TeamWatch, Outlook)
{
    const Member *member = request->member ? member_find(ctx, request->member, error) : NULL;
    if (request->member && !member)
        return false;
    reply->stamp = member ? mix_member(ctx->team->state, member) : team_stamp(ctx);
    if (request->seen.set && request->seen.value == reply->stamp)
        return wait_for(ctx, member ? TOPIC_TEAM : TOPIC_ACTIVITY, 0);
    reply->view = team_view(ctx, ctx->team);
    if (member) {
        Member *shown = ARENA_NEW(ctx->arena, Member);
        *shown = *member;
        shown->spec.prompt = NULL;
        reply->member = shown;
        reply->entries = store_get_number(ctx->store, TEAM_KEY(ctx, TABLE_TRANSCRIPT_ENDS, member->id));
    }
    return true;
}

HANDLER(team_await, TeamAwait, TeamsMade)
{
    const Root *root = root_get(ctx);
    *reply = (TeamsMade){root->teams, some(root->teams_revision)};
    ctx->applied->waits =
        reply->last <= request->after && (!request->seen.set || request->seen.value == root->teams_revision);
    ctx->applied->topic = TEAM_LIST_TOPIC;
    return true;
}

static Task *task_for_display(Context *ctx, int64_t id, size_t most_blockers)
{
    Task *task = ARENA_NEW(ctx->arena, Task);
    *task = *task_get(ctx, id);
    task->blocked_by = graph_unmet_blockers(ctx, id, most_blockers);
    task->spec.env = (PairList){0};
    return task;
}

/* Returns whether the task has more neighbours than were listed. */
static bool list_neighbours(Context *ctx, int64_t id, bool of_blockers, NeighbourList *list)
{
    EDGE_EACH (edge, ctx, of_blockers ? graph_blockers(ctx, id) : graph_dependents(ctx, id)) {
        if (list->len == MAX_NEIGHBOURS)
            return true;
        int64_t other = edge.task;
        Task *task = task_for_display(ctx, other, MAX_NEIGHBOURS);
        task->spec.description = task->spec.command = task->spec.metadata = task->end.result = NULL;
        task->end.error = task->feedback = NULL;
        *LIST_PUSH(ctx->arena, list) =
            (Neighbour){task, of_blockers ? graph_edge(ctx, id, other) : graph_edge(ctx, other, id)};
    }
    return false;
}

HANDLER(task_neighbours, TaskNeighbours, TaskSurvey)
{
    if (!task_find(ctx, request->task, error))
        return false;
    reply->task = task_for_display(ctx, request->task, LIMIT_LISTED_BLOCKERS);
    reply->more_blockers = list_neighbours(ctx, request->task, true, &reply->blockers);
    reply->more_dependents = list_neighbours(ctx, request->task, false, &reply->dependents);
    return true;
}

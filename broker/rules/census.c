/* Counting what the broker holds, for its metrics. */
#include "broker/rules/handlers.h"
#include "broker/rules/host.h"
#include "broker/rules/team.h"

/* A tally for each state, in the enum's order, so that none is missing while it is 0. */
static TallyList tallies_for(const EnumType *states, Arena *arena)
{
    TallyList tallies = {0};
    for (int state = 1; state < states->count; state++)
        LIST_PUSH(arena, &tallies)->state = enum_name(states, state);
    return tallies;
}

static void count(TallyList tallies, int state, int64_t number)
{
    if (state > 0 && (size_t)state <= tallies.len)
        tallies.items[state - 1].count += number;
}

static void count_live_team(Context *ctx, const Team *team, Census *census)
{
    const TaskCounts *tasks = &team->counts;
    count(census->teams, (int)team->state, 1);
    count(census->tasks, TASK_PENDING, tasks->pending);
    count(census->tasks, TASK_IN_PROGRESS, tasks->in_progress);
    count(census->tasks, TASK_COMPLETED, tasks->completed);
    count(census->tasks, TASK_FAILED, tasks->failed);
    count(census->tasks, TASK_CANCELLED, tasks->cancelled);
    count(census->tasks, TASK_DEFERRED, tasks->deferred);
    census->stuck_tasks += tasks->stuck;
    SCAN_EACH (scan, ctx->store, scan_all(KEY(team->id, TABLE_MEMBERS))) {
        Member member;
        record_read(ctx, scan.key, &MEMBER_TYPE, &member);
        count(census->members, (int)member.state, 1);
    }
    SCAN_EACH (scan, ctx->store, scan_all(KEY(team->id, TABLE_APPROVALS))) {
        Approval approval;
        record_read(ctx, scan.key, &APPROVAL_TYPE, &approval);
        count(census->approvals, (int)approval.state, 1);
    }
}

HANDLER(broker_census, BrokerCensus, Census)
{
    *reply = (Census){
        .teams = tallies_for(&TEAM_STATE_TYPE, ctx->arena),
        .members = tallies_for(&MEMBER_STATE_TYPE, ctx->arena),
        .tasks = tallies_for(&TASK_STATUS_TYPE, ctx->arena),
        .approvals = tallies_for(&APPROVAL_STATE_TYPE, ctx->arena),
        .hosts = tallies_for(&HOST_STATE_TYPE, ctx->arena),
    };
    /* Archived teams are counted by their keys alone. */
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_TEAMS)))
        count(reply->teams, TEAM_ARCHIVED, 1);
    SCAN_EACH (scan, ctx->store, teams_live()) {
        count(reply->teams, TEAM_ARCHIVED, -1);
        count_live_team(ctx, team_get(ctx, key_last_number(&scan.key)), reply);
    }
    SCAN_EACH (scan, ctx->store, hosts_joined())
        count(reply->hosts, (int)host_get(ctx, key_last_number(&scan.key))->state, 1);
    return true;
}

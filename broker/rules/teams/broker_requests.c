/*
 * Requests about the broker itself and its blobs. The rules answer the census themselves. They only check the
 * other requests, which the server then answers.
 */
#include "broker/rules/core/handlers.h"
#include "broker/rules/members/host.h"

HANDLER(ping, Ping, Nothing)
{
    return true;
}

HANDLER(broker_status, BrokerStatus, BrokerReport)
{
    return true;
}

HANDLER(broker_listen, BrokerListen, BrokerReport)
{
    return true;
}

HANDLER(broker_stop, BrokerStop, Nothing)
{
    return true;
}

static bool check_hash(const char *hash, GError **error)
{
    return blob_name_is_valid(hash) ||
           fail(error, ERROR_INVALID, "a blob is named by its SHA-256, in lower-case hex");
}

HANDLER(blob_put, BlobPut, BlobChunk)
{
    /* Output that was cut at the limit is followed by a line that says so. */
    if (request->size > LIMIT_OUTPUT_BYTES + LIMIT_LINE_BYTES)
        return fail(error, ERROR_LIMIT, "a blob is limited to %d MiB", (int)(LIMIT_OUTPUT_BYTES >> 20));
    return check_hash(request->hash, error);
}

HANDLER(blob_get, BlobGet, BlobChunk)
{
    if (ctx->self && !ctx->self->spec.worktree)
        return fail(error, ERROR_FORBIDDEN, "only a member with a worktree downloads blobs");
    return check_hash(request->hash, error);
}

/*
 * Makes a tally for each state, in the enumeration's order, so that a state is listed even if its count is 0.
 */
static TallyList tallies_for(const EnumType *states, Arena *arena)
{
    TallyList tallies = {0};
    for (int state = 1; state < states->count; state++)
        LIST_PUSH(arena, &tallies)->state = enum_name(states, state);
    return tallies;
}

static void add_to_tally(TallyList tallies, int state, int64_t number)
{
    if (state > 0 && (size_t)state <= tallies.len)
        tallies.items[state - 1].count += number;
}

static void count_live_team(Context *ctx, const Team *team, Census *census)
{
    const TaskCounts *tasks = &team->counts;
    add_to_tally(census->teams, (int)team->state, 1);
    add_to_tally(census->tasks, TASK_PENDING, tasks->pending);
    add_to_tally(census->tasks, TASK_IN_PROGRESS, tasks->in_progress);
    add_to_tally(census->tasks, TASK_COMPLETED, tasks->completed);
    add_to_tally(census->tasks, TASK_FAILED, tasks->failed);
    add_to_tally(census->tasks, TASK_CANCELLED, tasks->cancelled);
    add_to_tally(census->tasks, TASK_DEFERRED, tasks->deferred);
    census->stuck_tasks += tasks->stuck;
    SCAN_EACH (scan, ctx->store, scan_all(KEY(team->id, TABLE_MEMBERS))) {
        Member member;
        record_read(ctx, scan.key, &MEMBER_TYPE, &member);
        add_to_tally(census->members, (int)member.state, 1);
    }
    SCAN_EACH (scan, ctx->store, scan_all(KEY(team->id, TABLE_APPROVALS))) {
        Approval approval;
        record_read(ctx, scan.key, &APPROVAL_TYPE, &approval);
        add_to_tally(census->approvals, (int)approval.state, 1);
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
    /*
     * Every team is first counted as archived, by its key alone, so that only the live teams' records are
     * read.
     */
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_TEAMS)))
        add_to_tally(reply->teams, TEAM_ARCHIVED, 1);
    SCAN_EACH (scan, ctx->store, live_teams_scan()) {
        add_to_tally(reply->teams, TEAM_ARCHIVED, -1);
        count_live_team(ctx, team_get(ctx, key_last_number(&scan.key)), reply);
    }
    SCAN_EACH (scan, ctx->store, joined_hosts_scan())
        add_to_tally(reply->hosts, (int)host_get(ctx, key_last_number(&scan.key))->state, 1);
    return true;
}

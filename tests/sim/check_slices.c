/* Work that is done in slices is all or nothing (P13): nobody sees it, or is answered, before it is finished.
 */
#include "broker/rules/core/tables.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/checks.h"
#include "tests/sim/network.h"

void slices_note_origins(const Change *change)
{
    LIST_EACH (team, change->after->teams) {
        const TeamRecords *before = team_in(change->before, team->team.id);
        if (!team->is_busy || (before && before->is_busy))
            continue;
        change->world->coverage->sliced++;
        team->origin = (SliceOrigin){change->packet->call, change->before};
        snapshot_keep(change->world, change->before);
    }
}

/* The reply is taken from the store, where the last slice has put it for the waiting request. */
static void check_final_reply(const Change *change, const TeamRecords *team, const Call *call)
{
    if (!call->is_held || !team || team->team.id != call->busy_team || OPS[call->op].reply != &TEAM_VIEW_TYPE)
        return;
    g_autoptr(Arena) arena = arena_new();
    Command repeat = {.key = call->actor->key, .client = call->actor->client, .request = request_of(call, 0)};
    /* If the reply has been forgotten, the request is refused and not applied again. */
    repeat.request.age = LIMIT_RETRY_AGE + 1;
    Applied applied;
    TeamView view;
    rules_apply(change->store, &repeat, &applied, arena);
    REQUIRE(change->world,
            applied.reply.code || applied.waits ||
                (msgpack_decode(&TEAM_VIEW_TYPE, applied.reply.body, &view, arena, NULL) &&
                 view.team.counts.tasks == team->team.counts.tasks &&
                 view.team.counts.cancelled == team->team.counts.cancelled),
            "P13: the reply to %s shows its work half done", OPS[call->op].name);
}

void check_finished_slices(const Change *change)
{
    LIST_EACH (team, change->before->teams) {
        TeamRecords *after = (TeamRecords *)team_in(change->after, team->team.id);
        if (!team->is_busy || (after && after->is_busy))
            continue;
        REQUIRE(change->world, change->packet->call->op == OP_SLICE_RUN,
                "P13: a %s went ahead of a team's unfinished work", OPS[change->packet->call->op].name);
        REQUIRE(change->world, !store_has_any(change->store, KEY(team->team.id, TABLE_TO_EVALUATE)),
                "P13: the last slice has left tasks to evaluate");
        /* All the slices together must have done what the command alone would have had to do. */
        Packet packet = {.call = team->origin.call};
        Applied granted = {0};
        Change whole = {change->world, &packet, &granted, team->origin.before, change->after, change->store};
        check_team_change(&whole, team_in(whole.before, team->team.id), after);
        check_final_reply(change, after, team->origin.call);
    }
}

void check_busy_team_is_hidden(const Change *change)
{
    const Call *call = change->packet->call;
    const Applied *applied = change->applied;
    const TeamRecords *before = team_in(change->before, applied->team);
    /* A host learns of its members at any time, so that one busy team does not hold up the host's others. */
    REQUIRE(change->world,
            !before || !before->is_busy || call->op == OP_SLICE_RUN || call->op == OP_HOST_WATCH,
            "P13: a %s went ahead of a team's unfinished work", OPS[call->op].name);
}

void check_held_reply(const Change *change)
{
    const Call *call = change->packet->call;
    LIST_EACH (team, change->before->teams)
        REQUIRE(change->world,
                !call->is_held || !team->is_busy || team->team.id != call->busy_team ||
                    team->origin.call != call || change->applied->waits || change->applied->reply.code,
                "P13: a %s was answered before its work was finished", OPS[call->op].name);
}

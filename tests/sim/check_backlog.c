/* No item of a backlog is added twice, started twice or out of turn, forgotten, or taken back once landed. */
#include "broker/rules/core/tables.h"
#include "tests/sim/checks.h"

static bool is_open(const BacklogItem *item)
{
    return item->state == BACKLOG_QUEUED || item->state == BACKLOG_RUNNING || item->state == BACKLOG_LANDING;
}

static void check_item_record(const Change *change, const BacklogItem *item)
{
    const World *world = change->world;
    const TeamRecords *team = team_in(change->after, item->team_id);
    /* An item follows its team only once the team's work is finished. */
    if (team && team->is_busy)
        return;
    bool is_live = team && team->team.state != TEAM_ARCHIVED;
    REQUIRE(world, item->state != BACKLOG_RUNNING || (is_live && team->team.spec.item == item->id),
            "item %" PRId64 " is running, but has no live team", item->id);
    REQUIRE(world, !is_live || (item->state != BACKLOG_LANDING && item->state != BACKLOG_QUEUED),
            "item %" PRId64 " is not running, though its team is live", item->id);
    REQUIRE(world, !item->blocked || (is_live && team->team.open_approvals),
            "item %" PRId64 " is blocked, but nobody is asked", item->id);
    bool is_listed =
        store_has_any(change->store, KEY(NO_TEAM, TABLE_OPEN_ITEMS, change->after->backlog.id, item->id));
    REQUIRE(world, is_listed == (is_open(item) || item->unreported),
            "the list of open items is wrong about item %" PRId64, item->id);
    LIST_EACH (other, change->after->items)
        REQUIRE(world,
                other == item || !item->spec.source || g_strcmp0(item->spec.source, other->spec.source),
                "two items have the source %s", item->spec.source);
}

static void check_item_change(const Change *change, const BacklogItem *before, const BacklogItem *after)
{
    const World *world = change->world;
    const Call *call = change->packet->call;
    const ItemUpdate *update = call->op == OP_ITEM_UPDATE ? call->request : NULL;
    REQUIRE(world, before->state != BACKLOG_LANDED || after->state == BACKLOG_LANDED,
            "item %" PRId64 " had landed", after->id);
    REQUIRE(world,
            !update || update->id != after->id || !update->revision.set ||
                update->revision.value == before->revision,
            "item %" PRId64 " was changed on stale knowledge", after->id);
    if (after->state == BACKLOG_LANDING && before->state != BACKLOG_LANDING)
        REQUIRE(world, team_in(change->after, after->team_id)->team.outcome == OUTCOME_COMPLETED,
                "item %" PRId64 " is landing, though its team did not complete", after->id);
    if (!after->team_id || after->team_id == before->team_id)
        return;
    REQUIRE(world, before->state == BACKLOG_QUEUED && change_is_by_person(change),
            "item %" PRId64 " was started twice, or by no person", after->id);
    LIST_EACH (id, after->after) {
        const BacklogItem *earlier = &change->before->items.items[*id - 1];
        REQUIRE(world, earlier->state == BACKLOG_LANDED || earlier->changed_nothing,
                "item %" PRId64 " was started before item %" PRId64 " had landed", after->id, *id);
    }
}

static void check_queue_change(const Change *change)
{
    const MergeQueue *before = &change->before->backlog.queue, *after = &change->after->backlog.queue;
    const Call *call = change->packet->call;
    const MergeQueue *given =
        call->op == OP_BACKLOG_UPDATE ? ((const BacklogUpdate *)call->request)->queue : NULL;
    REQUIRE(change->world, !given || (given->version == before->version && after->version > before->version),
            "the merge queue was changed on stale knowledge");
    REQUIRE(change->world, given || !before->gate_team || after->gate_team == before->gate_team,
            "the merge queue has two teams for its gates");
}

void check_backlog(const Change *change)
{
    const Snapshot *before = change->before, *after = change->after;
    int64_t open = 0, tokens = 0;
    REQUIRE(change->world, after->items.len >= before->items.len, "an item is lost");
    LIST_EACH (item, after->items) {
        open += is_open(item);
        tokens += item->usage.tokens;
        check_item_record(change, item);
        if ((size_t)item->id <= before->items.len)
            check_item_change(change, &before->items.items[item->id - 1], item);
    }
    REQUIRE(change->world, open == after->backlog.open && tokens == after->backlog.usage.tokens,
            "the backlog's counts disagree with its items");
    check_queue_change(change);
}

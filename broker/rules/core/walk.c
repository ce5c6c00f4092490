#include "broker/rules/core/walk.h"

static Bytes copy_key(Context *ctx, const Key *key)
{
    return (Bytes){arena_copy(ctx->arena, key->bytes, key->size), key->size};
}

static Key stored_key(Context *ctx, Bytes bytes)
{
    assert_consistent(ctx, bytes.size && bytes.size <= KEY_CAPACITY);
    return key_with_text((Key){0}, bytes.data, bytes.size);
}

/* A walk never overtakes one that has been put off. */
static bool may_visit(const Context *ctx, bool is_first)
{
    return !ctx->pending.walks.len && (is_first || slice_has_room(ctx));
}

static void scan_rows(Context *ctx, Walk walk, Scan scan)
{
    for (bool is_first = true; ctx->pending.walks.len || scan_next(ctx->store, &scan); is_first = false) {
        if (may_visit(ctx, is_first)) {
            ctx->hooks->visit_row(ctx, &walk, &scan.key);
            continue;
        }
        /* If the last visit has put off a walk of its own, the scan still stands on the visited row. */
        bool was_visited = !is_first && ctx->pending.walks.len;
        Key next = was_visited ? key_with_text(scan.key, "", 1) : scan.key;
        walk.prefix = copy_key(ctx, &scan.prefix);
        walk.next = copy_key(ctx, &next);
        *LIST_PUSH(ctx->arena, &ctx->pending.walks) = walk;
        return;
    }
}

static void count_members_down(Context *ctx, Walk walk)
{
    for (bool is_first = true; walk.members && may_visit(ctx, is_first); is_first = false) {
        Key member = TEAM_KEY(ctx, TABLE_MEMBERS, walk.members--);
        ctx->hooks->visit_row(ctx, &walk, &member);
    }
    if (walk.members)
        *LIST_PUSH(ctx->arena, &ctx->pending.walks) = walk;
}

void walk_rows(Context *ctx, WalkKind kind, Key prefix, int64_t subject)
{
    scan_rows(ctx, (Walk){.kind = kind, .subject = subject}, scan_all(prefix));
}

void walk_members(Context *ctx, WalkKind kind)
{
    count_members_down(ctx, (Walk){.kind = kind, .members = ctx->team->members});
}

void walks_resume(Context *ctx)
{
    WalkList left = ctx->pending.walks;
    ctx->pending.walks = (WalkList){0};
    LIST_EACH (walk, left) {
        if (!may_visit(ctx, walk == left.items)) {
            *LIST_PUSH(ctx->arena, &ctx->pending.walks) = *walk;
        } else if (walk->prefix.size) {
            Scan scan = scan_all(stored_key(ctx, walk->prefix));
            scan.key = stored_key(ctx, walk->next);
            scan_rows(ctx, *walk, scan);
        } else {
            count_members_down(ctx, *walk);
        }
    }
}

void slice_begin(Context *ctx)
{
    ctx->work_limit = store_work(ctx->store) + command_budget(ctx->command);
}

bool team_is_busy(Context *ctx, int64_t team)
{
    LIST_EACH (own, ctx->sliced_teams)
        if (*own == team)
            return false;
    return unfinished_find(ctx, team) != NULL;
}

void unfinished_take_up(Context *ctx)
{
    const Unfinished *work = unfinished_find(ctx, ctx->team->id);
    if (!work)
        return;
    if (team_is_busy(ctx, ctx->team->id)) {
        ctx->awaited_team = ctx->team->id;
        longjmp(ctx->on_damage, 1);
    }
    ctx->pending = (PendingWork){
        .walks = work->walks,
        .newly_idle = work->newly_idle,
        .holders_to_check = work->holders_to_check,
        .lingering = work->lingering,
        .review_lanes = work->review_lanes,
        .reconsider = true,
        .has_stored_tasks = true,
        .interrupted = true,
    };
    if (work->team_changed)
        team_touch(ctx);
}

void command_try_again(Context *ctx)
{
    ctx->tries_again = true;
    longjmp(ctx->on_damage, 1);
}

#include "broker/rules/members/candidates.h"

#include <stdlib.h>

#include "broker/rules/members/member.h"
#include "schemas/names.h"

bool member_has_role(const Member *member, const char *role)
{
    return !role || name_equal(role, member->spec.role) || name_equal(role, member->spec.pool);
}

static void index_by_role(Context *ctx, const char *role, Member *member)
{
    if (!role)
        return;
    const char *folded = context_fold_name(ctx, role);
    MemberChoices *members = g_hash_table_lookup(ctx->pending.by_role, folded);
    if (!members) {
        members = ARENA_NEW(ctx->arena, MemberChoices);
        g_hash_table_insert(ctx->pending.by_role, (void *)folded, members);
    }
    if (!members->len || members->items[members->len - 1] != member)
        *LIST_PUSH(ctx->arena, members) = member;
}

static MemberChoices members_with_role(Context *ctx, const char *role)
{
    if (!ctx->pending.by_role) {
        ctx->pending.by_role = g_hash_table_new(g_str_hash, g_str_equal);
        *LIST_PUSH(ctx->arena, &ctx->sets) = ctx->pending.by_role;
        for (int64_t id = 1; id <= ctx->team->members; id++) {
            Member *member = member_get(ctx, id);
            index_by_role(ctx, member->spec.role, member);
            index_by_role(ctx, member->spec.pool, member);
        }
    }
    const MemberChoices *members = g_hash_table_lookup(ctx->pending.by_role, context_fold_name(ctx, role));
    return members ? *members : (MemberChoices){0};
}

static int compare_roster_order(const void *first, const void *second)
{
    const Member *a = *(Member *const *)first, *b = *(Member *const *)second;
    int64_t order = a->scheduling.listed != b->scheduling.listed ? a->scheduling.listed - b->scheduling.listed
                                                                 : a->id - b->id;
    return (order > 0) - (order < 0);
}

Candidates candidates_begin(Context *ctx, const Lane *lane, Roster roster)
{
    Candidates walk = {.role = lane->role, .roster = roster, .scan = roster_scan(ctx, roster)};
    walk.by_role = lane->role && ctx->pending.members_skipped >= ctx->team->members;
    if (!walk.by_role)
        return walk;
    MemberChoices members = members_with_role(ctx, lane->role);
    if (!roster) {
        walk.found = members;
        return walk;
    }
    LIST_EACH (member, members)
        if ((*member)->scheduling.roster == roster)
            *LIST_PUSH(ctx->arena, &walk.found) = *member;
    if (walk.found.len)
        qsort(walk.found.items, walk.found.len, sizeof(void *), compare_roster_order);
    return walk;
}

static Member *next_unfiltered(Context *ctx, Candidates *walk)
{
    if (walk->by_role)
        return (size_t)walk->steps < walk->found.len ? walk->found.items[walk->steps++] : NULL;
    if (!walk->roster)
        return walk->steps < ctx->team->members ? member_get(ctx, ++walk->steps) : NULL;
    return scan_next(ctx->store, &walk->scan) ? member_get(ctx, key_last_number(&walk->scan.key)) : NULL;
}

Member *candidates_next(Context *ctx, Candidates *walk)
{
    for (Member *member; (member = next_unfiltered(ctx, walk)); ctx->pending.members_skipped++)
        if ((!walk->roster || member->scheduling.roster == walk->roster) &&
            (walk->by_role || member_has_role(member, walk->role)))
            return member;
    return NULL;
}

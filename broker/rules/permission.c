#include "broker/rules/permission.h"

#include "broker/rules/approval.h"
#include "broker/rules/claim.h"
#include "broker/rules/handlers.h"

enum {
    MOST_OPEN = 64,
};

static Key permit_key(Context *ctx, const char *permit)
{
    return key_with_hash(TEAM_KEY(ctx, TABLE_PERMITS), permit);
}

/* The key is only a hash, and an agent chooses the text. */
static bool is_always_allowed(Context *ctx, const char *permit)
{
    int64_t id = store_get_number(ctx->store, permit_key(ctx, permit));
    return id && g_str_equal(approval_get(ctx, id)->permit, permit);
}

void permission_allow_always(Context *ctx, const Approval *approval)
{
    store_put_number(ctx->store, permit_key(ctx, approval->permit), approval->id);
    SCAN_EACH (scan, ctx->store, approvals_open(ctx)) {
        Approval *other = approval_get(ctx, key_last_number(&scan.key));
        if (g_strcmp0(other->permit, approval->permit) == 0)
            approval_set_state(ctx, other, APPROVAL_APPROVED);
    }
}

static int64_t count_open(Context *ctx, int64_t member)
{
    int64_t count = 0;
    SCAN_EACH (scan, ctx->store, approvals_open(ctx))
        count += approval_get(ctx, key_last_number(&scan.key))->member == member;
    return count;
}

HANDLER(permission_ask, PermissionAsk, Approval)
{
    const Member *self = ctx->self;
    const char *name = self->spec.name, *detail = request->detail ? request->detail : "";
    const char *use = arena_printf(ctx->arena, "%s%s%s", request->tool, *detail ? ": " : "", detail);
    const char *permit = request->is_exact ? use : request->tool;
    if (!fence_check(ctx, request->fence, error))
        return false;
    if (is_always_allowed(ctx, permit)) {
        reply->state = APPROVAL_APPROVED;
        return true;
    }
    if (count_open(ctx, self->id) >= MOST_OPEN)
        return fail(error, ERROR_LIMIT, "a worker is limited to %d open questions", MOST_OPEN);
    Approval draft = {
        .question = QUESTION_PERMISSION,
        .task = self->claim.task,
        .permit = permit,
        .text = arena_printf(ctx->arena, "%s asks to use %s", name, use),
        .on_approve = arena_printf(ctx->arena, "%s does it; with --always, the team may %s without asking",
                                   name, request->is_exact ? "do exactly this" : "use this tool"),
        .on_reject = arena_printf(ctx->arena, "%s is refused, and goes on", name),
    };
    *reply = *approval_open(ctx, self, draft);
    return true;
}

HANDLER(permission_wait, PermissionWait, Approval)
{
    const Approval *approval = request->id <= ctx->team->approvals ? approval_get(ctx, request->id) : NULL;
    if (!approval || approval->member != ctx->self->id)
        return fail(error, ERROR_NOT_FOUND, "you have no approval %" PRId64, request->id);
    *reply = *approval;
    return approval->state != APPROVAL_OPEN || wait_for(ctx, TOPIC_MEMBER, ctx->self->id);
}

#include "broker/rules/hold.h"

#include "broker/rules/budget.h"
#include "broker/rules/fallback.h"
#include "broker/rules/member.h"
#include "broker/rules/rate_limit.h"

bool hold_derive(Context *ctx, Member *member)
{
    if (!agent_converses(member->spec.agent) && !member->waiting_for)
        return false;
    bool may_wait = agent_converses(member->spec.agent) && !member_has_ended(member);
    const Approval *question = may_wait ? budget_question_for(ctx, member) : NULL;
    const RateLimit *limit = may_wait ? rate_limit_for(ctx, member) : NULL;
    const char *before = member->waiting_for, *obstacle = NULL;
    /* A turn that is under way may yet get through. */
    bool fell_back = limit && limit->lasts && member->activity == ACTIVITY_IDLE &&
                     fallback_take(ctx, member, limit->reason, &obstacle);
    if (fell_back)
        limit = rate_limit_for(ctx, member);
    member->hold = HOLD_UNSET;
    member->waiting_for = NULL;
    if (question) {
        member->hold = HOLD_BUDGET;
        member->waiting_for = arena_printf(ctx->arena, "more budget (approval %" PRId64 ")", question->id);
    } else if (limit) {
        member->hold = HOLD_RATE_LIMIT;
        member->waiting_for =
            arena_printf(ctx->arena, "%s%s%s", rate_limit_describe(ctx, limit),
                         obstacle ? "; it cannot fall back, as " : "", obstacle ? obstacle : "");
    } else if (may_wait && member->activity == ACTIVITY_WAITING) {
        member->waiting_for = "a permission (see `lead approvals`)";
    } else if (may_wait && member->claim.rest_end) {
        member->waiting_for = "a message";
    }
    return fell_back || g_strcmp0(before, member->waiting_for) != 0;
}

void holds_review(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (hold_derive(ctx, member_get(ctx, id)))
            member_changed(ctx, member_get(ctx, id));
}

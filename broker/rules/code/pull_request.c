/*
 * Stores the state of a team's pull request for `lead pr --watch`, and opens that command's questions. The
 * command itself acts on the answers.
 */
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"

HANDLER(pull_set, PullSet, TeamView)
{
    PullState *pull = (void *)arena_copy(ctx->arena, request->pull, sizeof *pull);
    if (!ctx->team->has_code)
        return fail(error, ERROR_CONFLICT, "team %s has no branch", ctx->team->spec.name);
    if (request->question || request->withdraws)
        approval_withdraw_for(ctx, LEAD_ID, QUESTION_PULL);
    if (request->question) {
        Approval draft = {.question = QUESTION_PULL,
                          .text = request->question,
                          .on_approve =
                              "`lead pr --watch` has the team try again, with any feedback that you give",
                          .on_reject = "this failure is left to you"};
        pull->approval = approval_open(ctx, NULL, draft)->id;
    }
    Charter *charter = team_charter(ctx);
    charter->pull = pull;
    record_changed(ctx, charter);
    team_touch(ctx);
    *reply = team_view(ctx, ctx->team);
    return true;
}

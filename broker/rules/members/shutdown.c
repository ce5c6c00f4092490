#include "broker/rules/members/shutdown.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/member.h"

#define MAX_TERMINATION_WAIT (10 * SECOND)
#define REPEATED_REQUEST_TEXT "The team is stopping, and is waiting for you."

static void set_deadline(Context *ctx, Member *member, int64_t delay)
{
    timer_move(ctx, TIMER_SHUTDOWN, member->id, &member->deadline, delay);
}

/*
 * Returns whether the member has a shim, which the caller must then stop. A member without one is stopped
 * here.
 */
static bool has_shim_to_stop(Context *ctx, Member *member)
{
    if (member->key || member_has_ended(member))
        return member->key != NULL;
    if (member->host_id)
        member_recall(ctx, member);
    member_finish(ctx, member, LIFE_STOPPED, NULL);
    return false;
}

static void order_exit(Context *ctx, Member *member, Lifecycle lifecycle, int64_t timeout)
{
    if (!has_shim_to_stop(ctx, member) || member->lifecycle == LIFE_KILLING || member->lifecycle == lifecycle)
        return;
    member->lifecycle = lifecycle;
    set_deadline(ctx, member, timeout);
    host_changed(ctx, host_get(ctx, member->host_id));
    member_changed(ctx, member);
}

void shutdown_terminate(Context *ctx, Member *member)
{
    order_exit(ctx, member, LIFE_ENDING, MIN(ctx->team->spec.grace, MAX_TERMINATION_WAIT));
}

void shutdown_kill(Context *ctx, Member *member)
{
    order_exit(ctx, member, LIFE_KILLING, 0);
}

void member_dismiss(Context *ctx, Member *member, const char *reason)
{
    member->stopping.dismissal = reason;
    record_changed(ctx, member);
    shutdown_terminate(ctx, member);
}

void shutdown_ask(Context *ctx, Member *member, const char *reason, bool forced)
{
    if (!has_shim_to_stop(ctx, member))
        return;
    member->stopping.forced |= forced;
    record_changed(ctx, member);
    if (member_is_leaving(member))
        return;
    member->stopping.shutdown = SHUTDOWN_ASKED;
    member->stopping.shutdown_request = 0;
    member->reason = NULL;
    member_event(ctx, member, EVENT_SHUTDOWN_REQUESTED, reason);
    approval_withdraw_for(ctx, member->id, QUESTION_SHUTDOWN);
    if (!agent_is_shell(member->spec.agent)) {
        member->stopping.shutdown_request = ctx->team->messages + 1;
        mail_post(ctx, (Message){.type = MAIL_SHUTDOWN_REQUEST,
                                 .sender = LEAD_ID,
                                 .recipient = member->id,
                                 .request_id = member->stopping.shutdown_request,
                                 .text = text_is_empty(reason) ? "Please shut down." : reason});
    }
    set_deadline(ctx, member, ctx->team->spec.grace);
    member_changed(ctx, member);
}

void shutdown_escalate(Context *ctx, Member *member)
{
    member->deadline = 0;
    if (member->lifecycle == LIFE_ENDING)
        shutdown_kill(ctx, member);
    else if (member->stopping.shutdown == SHUTDOWN_REFUSED)
        shutdown_ask(ctx, member, REPEATED_REQUEST_TEXT, false);
    else
        shutdown_terminate(ctx, member);
}

void shutdown_after_turn(Context *ctx, Member *member)
{
    if (member->stopping.shutdown != SHUTDOWN_REFUSED)
        return;
    if (ctx->team->state == TEAM_STOPPING) {
        shutdown_ask(ctx, member, REPEATED_REQUEST_TEXT, false);
        return;
    }
    approval_withdraw_for(ctx, member->id, QUESTION_SHUTDOWN);
    member->stopping.shutdown = SHUTDOWN_UNSET;
    member->stopping.refusals = 0;
    member->reason = NULL;
}

HANDLER(member_shutdown, MemberShutdown, Member)
{
    Member *member = member_find(ctx, request->name, error);
    if (!member)
        return false;
    if (request->force)
        shutdown_terminate(ctx, member);
    else
        shutdown_ask(ctx, member, request->reason, false);
    team_settle(ctx);
    *reply = *member;
    return true;
}

static void record_refusal(Context *ctx, Member *member, const char *reason)
{
    const char *name = member->spec.name;
    member->stopping.shutdown = SHUTDOWN_REFUSED;
    member->reason = reason;
    member_event(ctx, member, EVENT_SHUTDOWN_REFUSED, reason);
    bool has_refused_before = member->stopping.refusals++ > 0;
    set_deadline(ctx, member,
                 !has_refused_before && ctx->team->state == TEAM_STOPPING ? ctx->team->spec.drain : 0);
    if (has_refused_before)
        approval_open(ctx, member,
                      (Approval){.question = QUESTION_SHUTDOWN,
                                 .task = member->claim.task,
                                 .text = arena_printf(ctx->arena, "%s has refused again to shut down: %s",
                                                      name, reason),
                                 .on_approve = arena_printf(ctx->arena, "%s is ended now", name),
                                 .on_reject = arena_printf(ctx->arena, "%s finishes its turn", name)});
}

HANDLER(shutdown_answer, ShutdownAnswer, Revision)
{
    Member *self = ctx->self;
    if (self->stopping.shutdown != SHUTDOWN_ASKED || request->request != self->stopping.shutdown_request)
        return fail(error, ERROR_CONFLICT,
                    "no shutdown request with the id %" PRId64 " waits for your answer", request->request);
    if (!request->approve &&
        (self->stopping.forced || self->lifecycle == LIFE_ENDING || self->lifecycle == LIFE_KILLING))
        return fail(error, ERROR_FORBIDDEN, "this shutdown cannot be refused; save your work now");
    if (!request->approve && text_is_empty(request->reason))
        return fail(error, ERROR_INVALID, "a refusal needs a 'reason'");
    if (request->request)
        mail_mark_read(ctx, request->request);
    if (request->approve) {
        self->stopping.shutdown = SHUTDOWN_AGREED;
        member_event(ctx, self, EVENT_SHUTDOWN_APPROVED, NULL);
    } else {
        record_refusal(ctx, self, request->reason);
    }
    /* When the whole team stops, the lead is told only of refusals. */
    if (request->request && (!request->approve || ctx->team->state != TEAM_STOPPING))
        mail_post(ctx, (Message){.type = MAIL_SHUTDOWN_RESPONSE,
                                 .sender = self->id,
                                 .recipient = LEAD_ID,
                                 .request_id = request->request,
                                 .approve = some(request->approve),
                                 .text = request->reason ? request->reason : "Shutting down."});
    member_changed(ctx, self);
    reply->revision = self->revision;
    return true;
}

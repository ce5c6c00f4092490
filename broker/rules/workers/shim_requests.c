/* These requests give a shim its assignment, and take its reports. */

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/correction.h"
#include "broker/rules/mail/loop_guard.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/fallback.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/rate_limit.h"
#include "broker/rules/members/shutdown.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/contest.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/teams/agent_question.h"
#include "schemas/budget.h"
#include "schemas/duties.h"
#include "schemas/severity.h"

enum {
    MAX_TEAMMATES = 50,
    MAX_BLOCKERS = 200,
};

static PairList teammates_of(Context *ctx, const Member *self)
{
    PairList teammates = {0};
    for (int64_t id = 1; id <= MIN(ctx->team->members, MAX_TEAMMATES); id++) {
        const Member *other = member_get(ctx, id);
        if (other != self && !member_has_ended(other) && !other->spec.isolated &&
            !agent_is_shell(other->spec.agent))
            *LIST_PUSH(ctx->arena, &teammates) = (Pair){other->spec.name, other->spec.role};
    }
    return teammates;
}

/* A blocker that does not fit in the page is sent without its result, which the agent can ask for. */
static Task summarise_blocker(const Task *task, Page *page)
{
    Task shown = {.identity = task->identity,
                  .spec = {.subject = task->spec.subject, .check = task->spec.check, .duty = task->spec.duty},
                  .status = task->status,
                  .owner = task->owner,
                  .stuck = task->stuck,
                  .commit = task->commit,
                  .since = task->since,
                  .code.unplanned = task->code.unplanned,
                  .end = task->end};
    /* Whoever tests or reviews a fix must know what was asked for. */
    if (task->fix.remarks && !page_is_full(page))
        shown.spec.description = task->spec.description;
    if (page_is_full(page))
        shown.end = (TaskResult){.result = "(left out for its length; TaskGet has it)",
                                 .exit_code = task->end.exit_code};
    page_add(page, &TASK_TYPE, &shown);
    return shown;
}

/*
 * Checks that found nothing come last, so that they do not crowd out the other blockers. Of an entry in a
 * contest only the number is sent, because its author's own words could tell the judge who that is.
 */
static TaskList blockers_of(Context *ctx, int64_t task)
{
    TaskList blockers = {0};
    IntList quiet_checks = {0};
    Page page = {0};
    for (EdgeScan edge = graph_blockers(ctx, task);
         blockers.len < MAX_BLOCKERS && graph_scan_next(ctx, &edge);) {
        const Task *blocker = task_get(ctx, edge.task);
        if (blocker->spec.competes && !blocker->won) {
            if (task_is_candidate(blocker) && task_get(ctx, task)->spec.picks_one)
                *LIST_PUSH(ctx->arena, &blockers) =
                    (Task){.identity = blocker->identity, .spec = {.subject = "Entry", .competes = true}};
        } else if (blocker->spec.check && task_severity(blocker) >= SEVERITY_OK)
            *LIST_PUSH(ctx->arena, &quiet_checks) = blocker->identity.id;
        else
            *LIST_PUSH(ctx->arena, &blockers) = summarise_blocker(blocker, &page);
    }
    for (size_t i = 0; i < quiet_checks.len && blockers.len < MAX_BLOCKERS; i++)
        *LIST_PUSH(ctx->arena, &blockers) = summarise_blocker(task_get(ctx, quiet_checks.items[i]), &page);
    return blockers;
}

static void describe_claim(Context *ctx, const Task *task, Assignment *reply)
{
    reply->task = task_with_corrections(ctx, task);
    if (!task->spec.command) {
        reply->blockers = blockers_of(ctx, task->identity.id);
        reply->answers = agent_questions_answered(ctx);
    }
    if (task->spec.model)
        reply->model = member_task_model(ctx, ctx->self, &task->spec);
    if (task->approval)
        reply->plan = approval_get(ctx, task->approval)->text;
    if (task->spec.check)
        reply->cursor = ctx->hooks->load_cursor(ctx, task);
}

HANDLER(worker_watch, WorkerWatch, Assignment)
{
    const Member *self = ctx->self;
    if (self->revision == request->seen)
        return wait_for(ctx, TOPIC_MEMBER, self->id);
    reply->member = self;
    reply->team = ctx->team;
    if (!request->seen) {
        Charter *charter = ARENA_NEW(ctx->arena, Charter);
        *charter = team_view(ctx, ctx->team).charter;
        reply->charter = charter;
    }
    if (!agent_is_shell(self->spec.agent) && !self->spec.isolated)
        reply->teammates = teammates_of(ctx, self);
    if (self->switching.handover_due)
        reply->handover = fallback_handover(ctx, self);
    if (self->claim.task)
        describe_claim(ctx, task_get(ctx, self->claim.task), reply);
    return true;
}

static bool reply_with_revision(Context *ctx, Revision *reply)
{
    member_changed(ctx, ctx->self);
    team_settle(ctx);
    reply->revision = ctx->self->revision;
    return true;
}

HANDLER(worker_ready, WorkerReady, Revision)
{
    Member *self = ctx->self;
    self->pid = some(request->pid);
    self->ran = true;
    self->restarts.timed_out = false;
    if (self->lifecycle == LIFE_STARTING && self->starts == request->starts) {
        self->lifecycle = LIFE_RUNNING;
        self->activity = ACTIVITY_IDLE;
        self->restarts.ready_at = MAX(ctx->command->clock, 1);
        member_event(ctx, self, EVENT_MEMBER_READY, NULL);
        notify(ctx, TOPIC_INBOX, self->id);
        /* The member claims its task before its mail can start a turn, so that its first prompt has both. */
        if (self->scheduling.awaits_task) {
            member_changed(ctx, self);
            team_settle(ctx);
            self->scheduling.awaits_task = false;
        }
    }
    /* The host's descriptor of the agent overrides what the lead assumed about that agent. */
    GError *budget_error = NULL;
    self->cannot_compact = request->cannot_compact;
    self->spec.costless = request->costless;
    if (request->costless && !budget_check_member(&ctx->team->spec, &self->spec, &budget_error)) {
        const char *reason = arena_text(ctx->arena, budget_error->message);
        g_error_free(budget_error);
        member_dismiss(ctx, self, reason);
    }
    return reply_with_revision(ctx, reply);
}

HANDLER(worker_report, WorkerReport, Revision)
{
    Member *self = ctx->self;
    if (request->peer_turn)
        loop_guard_count_turn(ctx, self);
    if (request->activity == ACTIVITY_STALLED && self->activity != ACTIVITY_STALLED)
        member_event(ctx, self, EVENT_MEMBER_STALLED, request->notice);
    if (request->notice)
        mail_notify_lead(ctx, arena_printf(ctx->arena, "%s: %s", self->spec.name, request->notice));
    self->restarts.timed_out |= request->timed_out && !self->restarts.ready_at;
    self->activity = request->activity ? request->activity : self->activity;
    /* A one-shot agent reads messages in a turn of their own, during which its task goes on waiting. */
    if (request->activity == ACTIVITY_BUSY && agent_converses(self->spec.agent))
        claim_wait_for_message(ctx, self, 0);
    /* What the user says in a takeover counts as the message that the agent was waiting for. */
    if (request->activity == ACTIVITY_TAKEN_OVER && self->claim.rest_end)
        claim_advance(ctx, task_get(ctx, self->claim.task), self->claim.phase);
    return reply_with_revision(ctx, reply);
}

static void wait_for_message(Context *ctx, Task *task)
{
    /* A one-shot agent waits only for its questions, and those were closed as its turn ended. */
    if (!ctx->self->questions && !agent_converses(ctx->self->spec.agent)) {
        claim_advance(ctx, task, ctx->self->claim.phase);
        return;
    }
    if (ctx->self->questions || ctx->self->claim.unanswered < MAX_UNANSWERED_WAITS) {
        claim_wait_for_message(ctx, ctx->self, ctx->team->spec.stall);
        return;
    }
    task->end.error = arena_printf(ctx->arena, "%s waited %d times for an answer, and none came",
                                   ctx->self->spec.name, MAX_UNANSWERED_WAITS);
    claim_fail(ctx, task);
}

/*
 * Whether the agent ended the turn itself, or a check vetoed the turn. A time-out or an interrupt has no exit
 * code.
 */
static bool is_deliberate_end(const TurnEnd *request)
{
    return request->outcome == TURN_COMPLETED || request->outcome == TURN_VETOED ||
           (request->outcome == TURN_FAILED && request->end.exit_code.set);
}

static bool end_claim_turn(Context *ctx, Task *task, const TurnEnd *request, GError **error)
{
    bool planning = ctx->self->claim.phase != PHASE_WORK;
    if (request->outcome == (planning ? TURN_COMPLETED : TURN_PLANNED))
        return fail(error, ERROR_FORBIDDEN, "a turn in the phase %s cannot end as %s",
                    enum_name(&PHASE_TYPE, ctx->self->claim.phase),
                    enum_name(&TURN_OUTCOME_TYPE, request->outcome));
    TaskResult end = request->end;
    const char *cause = end.error ? end.error : "no cause was given";
    /* An open question keeps its task open, but a command is never run again for an answer. */
    if (ctx->self->questions && !task->spec.command &&
        (request->outcome == TURN_COMPLETED || request->outcome == TURN_PLANNED)) {
        ctx->hooks->claim_continued(ctx, task);
        wait_for_message(ctx, task);
        return true;
    }
    if (request->outcome == TURN_PLANNED) {
        plan_submit(ctx, task, end.result ? end.result : "");
        return true;
    }
    if (request->outcome == TURN_AWAITING) {
        wait_for_message(ctx, task);
        return true;
    }
    if (request->outcome == TURN_POSTPONED) {
        claim_advance(ctx, task, ctx->self->claim.phase);
        return true;
    }
    if (request->outcome == TURN_CONFLICTED) {
        ctx->hooks->sources_conflicted(ctx, task, cause, end.authors);
        return true;
    }
    /*
     * A gate that fails on the base does not fail the run, because the work may be meant to make that gate
     * pass.
     */
    if (request->outcome == TURN_VETOED && task->spec.duty == DUTY_BASELINE) {
        task->end.error = cause;
        mail_notify_lead(ctx, arena_printf(ctx->arena, "Before any work, %s", cause));
        claim_complete(ctx, task);
        return true;
    }
    if (is_deliberate_end(request) && correction_forces_turn(ctx, ctx->self)) {
        claim_continue(ctx, task, request->outcome == TURN_COMPLETED ? NULL : cause);
        claim_advance(ctx, task, ctx->self->claim.phase);
        return true;
    }
    /* A result that the agent set with a tool is kept, unless its final answer has text too. */
    if (task->end.result && text_is_empty(end.result))
        end.result = NULL;
    if (request->outcome == TURN_VETOED)
        end.error = NULL;
    task_merge_result(task, &end);
    if (task->spec.check && request->outcome == TURN_COMPLETED)
        task->audit.cursor = request->cursor;

    GError *pick_error = NULL;
    bool no_pick = request->outcome == TURN_COMPLETED && !contest_check_pick(ctx, task, &pick_error);
    if (no_pick)
        task->end.error = arena_text(ctx->arena, pick_error->message);
    g_clear_error(&pick_error);

    if (request->outcome == TURN_COMPLETED && !no_pick)
        claim_complete(ctx, task);
    else if (request->outcome == TURN_FAILED && end.exit_code.value)
        claim_report_failure(ctx, task);
    else if (request->outcome == TURN_FAILED || no_pick)
        claim_fail(ctx, task);
    else if (request->outcome == TURN_LOST)
        claim_lose(ctx, task, cause);
    else if (claim_veto(ctx, task, cause))
        claim_advance(ctx, task, ctx->self->claim.phase);
    return true;
}

/* This runs before the claim is settled, so that a member that cannot go on is not given another task. */
static void note_provider_errors(Context *ctx, const TurnEnd *request)
{
    Member *self = ctx->self;
    const char *obstacle = NULL;
    /* The member fell back after this turn began, so the turn says nothing about its new agent. */
    if (request->renewals.set && request->renewals.value < self->switching.switch_renewal)
        return;
    if (request->no_credit &&
        fallback_switch(ctx, self, arena_printf(ctx->arena, "a lack of credit: %s", request->no_credit),
                        &obstacle))
        return;
    if (request->locked_out) {
        const char *reason = arena_printf(ctx->arena, "on %s, %s", self->host, request->locked_out);
        mail_notify_lead(ctx, arena_printf(ctx->arena, "%s stops: %s", self->spec.name, reason));
        member_dismiss(ctx, self, reason);
    } else if (request->rate_limit && agent_converses(self->spec.agent)) {
        rate_limit_hit(ctx, request);
    } else {
        /* The hand-over stays due until the new agent has ended a turn without an error. */
        self->switching.handover_due &= request->end.error != NULL;
        rate_limit_note_success(ctx, true);
    }
}

HANDLER(turn_end, TurnEnd, Revision)
{
    Member *self = ctx->self;
    const Claim *claim = &self->claim;
    self->activity = ACTIVITY_IDLE;
    self->restarts.failures = 0;
    if (ctx->team->open_approvals && agent_converses(self->spec.agent))
        approval_withdraw_for(ctx, self->id, QUESTION_PERMISSION);
    note_provider_errors(ctx, request);
    bool is_current_step = claim->task && claim->fence == request->fence && claim->step == request->step;
    if (is_current_step && request->outcome &&
        !end_claim_turn(ctx, task_get(ctx, claim->task), request, error))
        return false;
    ctx->hooks->turn_ended(ctx, self, request);
    shutdown_after_turn(ctx, self);
    if (request->linger)
        ctx->pending.lingering = self->id;
    return reply_with_revision(ctx, reply);
}

HANDLER(task_veto, TaskVeto, Task)
{
    Member *self = ctx->self;
    if (!fence_check(ctx, request->fence, error))
        return false;
    if (!self->claim.task)
        return fail(error, ERROR_CONFLICT, "you hold no task");
    Task *task = task_get(ctx, self->claim.task);
    self->activity = ACTIVITY_BUSY;
    if (correction_is_unread(ctx, self))
        claim_continue(ctx, task, request->feedback);
    else if (!claim_veto(ctx, task, request->feedback))
        self->revoked = task->fence;
    member_changed(ctx, self);
    *reply = task_view(ctx, task);
    return true;
}

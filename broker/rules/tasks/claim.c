#include "broker/rules/tasks/claim.h"

#include "base/text.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/members/member.h"
#include "broker/rules/tasks/fix.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/question.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"

enum {
    QUOTED_BYTES = 65536,
    /* A task that `escalates` is retried once by the same agent, and once by a fresh one. */
    ESCALATION_RETRIES = 2,
};

void claim_begin(Context *ctx, Member *member, Task *task)
{
    assert_consistent(ctx, task->scheduling.queued && !task->holder && !member->claim.task);
    assert_consistent(ctx, ctx->team->fence >= MAX(task->fence, member->revoked));
    task->holder = member->id;
    task->fence = ++ctx->team->fence;
    task->attempts++;
    task->host = member->host;
    task->started_at = ctx->command->now;
    task->owner = member->spec.name;
    task_set_status(ctx, task, TASK_IN_PROGRESS, EVENT_TASK_CLAIMED, task->spec.subject);
    member->claim =
        (Claim){task->identity.id, task->fence, .step = 1, .phase = plan_phase(ctx, member, task)};
    ctx->hooks->claim_began(ctx, task, member);
    locks_declare(ctx, member, task->spec.paths);
    member_changed(ctx, member);
}

static bool check_claimable(Context *ctx, const Task *task, GError **error)
{
    const Member *self = ctx->self;
    Lane lane = lane_of(ctx, task);
    if (task->holder)
        return fail(error, ERROR_CONFLICT, "%s holds it", task->owner);
    if (task->status != TASK_PENDING)
        return fail(error, ERROR_CONFLICT, "it is %s", enum_name(&TASK_STATUS_TYPE, task->status));
    if (!lane_fits(ctx, &lane, self))
        return fail(error, ERROR_FORBIDDEN, "it is for %s",
                    task->assignee_id ? task->owner : "another role, host or kind of member");
    if (!task->scheduling.queued)
        return fail(error, ERROR_CONFLICT, "it waits for other tasks");
    if (self->claim.task)
        return fail(error, ERROR_CONFLICT, "you hold task %" PRId64 "; settle that first", self->claim.task);
    if (self->spec.worktree)
        return fail(
            error, ERROR_CONFLICT,
            "your worktree must be brought to its commits; end your turn, and it can be given to you");
    if (self->scheduling.winding_down)
        return fail(error, ERROR_CONFLICT, "your last task was taken from you; end your turn first");
    if (ctx->team->state != TEAM_RUNNING || member_is_leaving(self))
        return fail(error, ERROR_CONFLICT, "you are about to be shut down");
    return locks_check(ctx, task->spec.paths, self->id, error);
}

bool claim_by_request(Context *ctx, Task *task, int64_t fence, GError **error)
{
    Member *self = ctx->self;
    tasks_evaluate(ctx);
    if (slice_is_cut_short(ctx))
        task_evaluate(ctx, task->identity.id);
    /* Write access is fixed for a turn, so a turn that has it must not take on work that needs a plan. */
    bool turn_may_write = !self->spec.read_only && (!self->spec.plan || fence);
    if (!check_claimable(ctx, task, error) ||
        (turn_may_write && plan_phase(ctx, self, task) != PHASE_WORK &&
         !fail(error, ERROR_CONFLICT,
               "it needs an approved plan; end your turn, and it can be given to you"))) {
        g_prefix_error(error, "cannot claim task %" PRId64 ": ", task->identity.id);
        return false;
    }
    self->activity = ACTIVITY_BUSY;
    claim_begin(ctx, self, task);
    return true;
}

void claim_wait_for_message(Context *ctx, Member *member, int64_t timeout)
{
    timer_move(ctx, TIMER_REST, member->id, &member->claim.rest_end, timeout);
}

void claim_end_message_wait(Context *ctx, Member *member)
{
    Task *task = task_get(ctx, member->claim.task);
    member->claim.unanswered++;
    task->feedback = arena_printf(ctx->arena, "No message has come for %s. Go on without one if you can.",
                                  context_format_duration(ctx, ctx->team->spec.stall));
    record_changed(ctx, task);
    claim_advance(ctx, task, member->claim.phase);
}

void claim_advance(Context *ctx, const Task *task, Phase phase)
{
    Member *member = member_get(ctx, task->holder);
    claim_wait_for_message(ctx, member, 0);
    assert_consistent(ctx, member->claim.task == task->identity.id);
    member->claim.step++;
    member->claim.phase = phase;
    member_changed(ctx, member);
}

void claim_release(Context *ctx, Task *task)
{
    if (!task->holder)
        return;
    Member *member = member_get(ctx, task->holder);
    assert_consistent(ctx, member->claim.task == task->identity.id && member->claim.fence == task->fence);
    task->holder = 0;
    task->code.draft_fence = task->fence;
    task->code.draft_maker = member->id;
    claim_wait_for_message(ctx, member, 0);
    if (member->questions)
        approval_withdraw_for(ctx, member->id, QUESTION_AGENT);
    member->claim = (Claim){0};
    /* A revoked turn may still be writing files, so its locks are kept until it ends. */
    if (!member->scheduling.winding_down)
        locks_release_all(ctx, member->id);
    member_changed(ctx, member);
}

void claim_revoke(Context *ctx, Task *task)
{
    if (!task->holder)
        return;
    Member *member = member_get(ctx, task->holder);
    assert_consistent(ctx, member->revoked <= task->fence);
    member->revoked = task->fence;
    member->scheduling.winding_down = member->lifecycle == LIFE_RUNNING;
    if (member->scheduling.winding_down)
        member->activity = ACTIVITY_BUSY;
    claim_release(ctx, task);
    /* Work that the revoked claim saves is used again only if a stop revoked the claim. */
    if (ctx->team->state != TEAM_STOPPING)
        task->code.draft_fence = 0;
}

void task_merge_result(Task *task, const TaskResult *given)
{
    TaskResult *end = &task->end;
    end->result = given->result ? given->result : end->result;
    end->error = given->error ? given->error : end->error;
    end->exit_code = given->exit_code.set ? given->exit_code : end->exit_code;
    end->output = given->output ? given->output : end->output;
    end->errors = given->errors ? given->errors : end->errors;
    end->errors_output = given->errors_output ? given->errors_output : end->errors_output;
    end->daemons = given->daemons ? given->daemons : end->daemons;
    end->background = given->background ? given->background : end->background;
    end->verdict = given->verdict ? given->verdict : end->verdict;
    end->winner = given->winner ? given->winner : end->winner;
    end->authors = given->findings.len || given->authors.len ? given->authors : end->authors;
    end->findings = given->findings.len ? given->findings : end->findings;
}

void claim_complete(Context *ctx, Task *task)
{
    assert_consistent(ctx, task->status == TASK_IN_PROGRESS);
    member_get(ctx, task->holder)->tasks_done++;
    task->feedback = NULL;
    task_end(ctx, task, TASK_COMPLETED);
}

static const char *clip_quote(Context *ctx, const char *text)
{
    return arena_take(ctx->arena, text_clip(text, QUOTED_BYTES));
}

static void fail_or_ask_lead(Context *ctx, Task *task)
{
    if (task->spec.escalates && ctx->team->state == TEAM_RUNNING)
        question_ask_to_retry(ctx, task);
    else
        task_end(ctx, task, TASK_FAILED);
}

/*
 * The same agent retries first, as it knows most about the task. After a second failure its context may be
 * the problem, so a fresh agent takes over.
 */
static void assign_retry(Context *ctx, Task *task)
{
    Member *member = member_get(ctx, task->holder);
    task_assign(ctx, task, member->spec.name, NULL);
    member->renewals += task->tries.failures > 1;
}

void claim_fail(Context *ctx, Task *task)
{
    assert_consistent(ctx, task->status == TASK_IN_PROGRESS);
    if (!task->end.error)
        task->end.error =
            text_is_empty(task->end.result) ? "its worker gave up" : clip_quote(ctx, task->end.result);
    if (task->tries.failures++ >= MAX(task->spec.retries, task->spec.escalates ? ESCALATION_RETRIES : 0)) {
        fail_or_ask_lead(ctx, task);
        return;
    }
    if (task->spec.escalates)
        assign_retry(ctx, task);
    task->feedback =
        arena_printf(ctx->arena, "The last attempt failed: %s", clip_quote(ctx, task->end.error));
    task_requeue(ctx, task, task->end.error);
}

void claim_report_failure(Context *ctx, Task *task)
{
    if (!task->spec.retest || task->tries.failures >= ESCALATION_RETRIES ||
        ctx->team->state == TEAM_STOPPING || !fixes_add_for_test(ctx, task)) {
        claim_fail(ctx, task);
        return;
    }
    task->tries.failures++;
    task->feedback =
        "You reported that the work fails, and its authors have answered in the tasks above. Your "
        "checkout has their changes. Test the work again.";
    task_assign(ctx, task, task->owner, NULL);
    task_requeue(ctx, task, "the work failed the test, and goes back to its authors");
}

void claim_lose(Context *ctx, Task *task, const char *why)
{
    assert_consistent(ctx, task->status == TASK_IN_PROGRESS);
    const char *cause = arena_printf(ctx->arena, "%s did not finish: %s", task->owner, clip_quote(ctx, why));
    if (++task->tries.losses < task->spec.max_attempts) {
        task->feedback = arena_printf(ctx->arena, "An earlier attempt may have left work behind. %s", cause);
        task_requeue(ctx, task, cause);
        return;
    }
    task->end.error = arena_printf(ctx->arena, "%s (attempt %" PRId64 " of %" PRId64 ")", cause,
                                   task->tries.losses, task->spec.max_attempts);
    fail_or_ask_lead(ctx, task);
}

void claim_continue(Context *ctx, Task *task, const char *turn_error)
{
    ctx->hooks->claim_continued(ctx, task);
    task->feedback = arena_printf(ctx->arena,
                                  "The lead wrote to you during your last turn, so the task is still open. "
                                  "Your work is still in place. Make it agree with what the lead wrote.%s%s",
                                  turn_error ? "\nThat turn ended with: " : "",
                                  turn_error ? clip_quote(ctx, turn_error) : "");
    record_changed(ctx, task);
}

bool claim_veto(Context *ctx, Task *task, const char *feedback)
{
    task->feedback = arena_printf(ctx->arena, "The task is not complete, because a check did not pass:\n%s",
                                  clip_quote(ctx, feedback));
    record_changed(ctx, task);
    event_add(ctx, (Event){.type = EVENT_TASK_VETOED,
                           .task = task->identity.id,
                           .member = task->owner,
                           .text = feedback});
    /* A vetoed command is not run again, because it would do the same thing. */
    if (!task->spec.command && ++task->tries.vetoes < LIMIT_VETOES)
        return true;
    task->end.error = task->spec.command ? arena_printf(ctx->arena, "vetoed: %s", clip_quote(ctx, feedback))
                                         : arena_printf(ctx->arena, "vetoed %d times in a row: %s",
                                                        (int)LIMIT_VETOES, clip_quote(ctx, feedback));
    claim_fail(ctx, task);
    return false;
}

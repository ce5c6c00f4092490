#include "broker/rules/tasks/question.h"

#include "base/text.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/tasks/task.h"
#include "schemas/duties.h"

static void open_question(Context *ctx, Task *task, const Member *member, Approval draft)
{
    draft.task = task->identity.id;
    task->question = approval_open(ctx, member, draft)->id;
    record_changed(ctx, task);
}

bool question_ask_if_needed(Context *ctx, Task *task)
{
    /* Archiving a team withdraws all questions, even that of a task which stays pending. */
    if (task->question && approval_get(ctx, task->question)->state != APPROVAL_OPEN) {
        task->question = 0;
        record_changed(ctx, task);
    }
    if (task->question || !task_is_question(&task->spec))
        return task->question != 0;
    bool is_gate = task->spec.duty == DUTY_GATE;
    open_question(ctx, task, NULL,
                  (Approval){.question = is_gate ? QUESTION_GATE : QUESTION_REVIEW,
                             .text = task->spec.description ? task->spec.description : task->spec.subject,
                             .on_approve = is_gate
                                               ? "the work that waits for this gate goes on"
                                               : "the work goes on as it is, as if the review had approved",
                             .on_reject = "the run fails there, and nothing after it is done or merged"});
    return true;
}

void question_ask_to_retry(Context *ctx, Task *task)
{
    const Member *member = member_get(ctx, task->holder);
    const char *cause = task->end.error;
    task_requeue(ctx, task, cause);
    /* Requeueing has cleared the error, which the task needs if the lead refuses the retry. */
    task->end.error = cause;
    open_question(
        ctx, task, member,
        (Approval){.question = QUESTION_RETRY,
                   .text = arena_printf(ctx->arena, "Task %" PRId64 " (%s) has failed %" PRId64 " times: %s",
                                        task->identity.id, task->spec.subject,
                                        task->tries.failures + task->tries.losses, cause),
                   .on_approve = "it is tried again, with any feedback that you give",
                   .on_reject = "it stays failed, and what waits for it is not done"});
}

void question_withdraw(Context *ctx, Task *task)
{
    if (task->question)
        approval_withdraw(ctx, approval_get(ctx, task->question));
    task->question = 0;
}

static const char *with_feedback(Context *ctx, const char *text, const Approval *approval)
{
    return text_is_empty(approval->feedback) ? text
                                             : arena_printf(ctx->arena, "%s: %s", text, approval->feedback);
}

void question_decide(Context *ctx, const Approval *approval)
{
    Task *task = task_get(ctx, approval->task);
    bool approved = approval->state == APPROVAL_APPROVED;
    if (approval->question == QUESTION_RETRY && approved) {
        const char *retry_text = arena_printf(
            ctx->arena, "The last attempt failed: %s\nThe lead asks for another try", task->end.error);
        task_reopen(ctx, task);
        task->feedback = with_feedback(ctx, retry_text, approval);
        return;
    }
    if (approved)
        task->end.result = with_feedback(ctx, "The lead approved", approval);
    else if (approval->question != QUESTION_RETRY)
        task->end.error = with_feedback(ctx,
                                        approval->question == QUESTION_GATE
                                            ? "the lead rejected the gate"
                                            : "the review did not approve, and neither did the lead",
                                        approval);
    task_end(ctx, task, approved ? TASK_COMPLETED : TASK_FAILED);
}

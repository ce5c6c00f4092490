#include "broker/rules/teams/agent_question.h"

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/member.h"
#include "broker/rules/tasks/claim.h"
#include "schemas/names.h"

enum {
    MAX_OPEN_PER_MEMBER = 8,
    MAX_KEPT_ANSWERS = 30,
    QUOTED_QUESTION_BYTES = 1024,
    ALL_ANSWERS_BYTES = 32768,
};

#define CONTINUE_WITH_ASSUMPTION                                                                             \
    "Go on with the most reasonable assumption, and state it in your result on a line that begins with "     \
    "\"" ASSUMPTION_MARK "\"."

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\r\n")];
}

static bool check_question(Context *ctx, const QuestionAsk *request, GError **error)
{
    if (is_blank(request->question))
        return fail(error, ERROR_INVALID, "the question is empty");
    if (request->options.len > LIMIT_QUESTION_OPTIONS)
        return fail(error, ERROR_LIMIT, "a question is limited to %d options", (int)LIMIT_QUESTION_OPTIONS);
    LIST_EACH (option, request->options)
        if (is_blank(*option))
            return fail(error, ERROR_INVALID, "an option is empty");
    if (ctx->self->questions >= MAX_OPEN_PER_MEMBER)
        return fail(error, ERROR_LIMIT,
                    "you have %d open questions already; end your turn, and wait for them",
                    MAX_OPEN_PER_MEMBER);
    return ctx->self->claim.unanswered < MAX_UNANSWERED_WAITS ||
           fail(error, ERROR_LIMIT, "nobody has answered your last %d questions. " CONTINUE_WITH_ASSUMPTION,
                MAX_UNANSWERED_WAITS);
}

/* An agent that takes another turn before the answer has come may well ask again. */
static const Approval *find_open_question(Context *ctx, const char *text)
{
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        const Approval *open = approval_get(ctx, key_last_number(&scan.key));
        if (open->question == QUESTION_AGENT && open->member == ctx->self->id &&
            g_str_equal(open->text, text))
            return open;
    }
    return NULL;
}

HANDLER(question_ask, QuestionAsk, Approval)
{
    const Member *self = ctx->self;
    const Approval *repeated = find_open_question(ctx, request->question);
    if (!fence_check(ctx, request->fence, error) || (!repeated && !check_question(ctx, request, error)))
        return false;
    Approval draft = {
        .question = QUESTION_AGENT,
        .task = self->claim.task,
        .text = request->question,
        .options = request->options,
        .on_approve =
            arena_printf(ctx->arena, "%s is told your answer, and so is every later task", self->spec.name),
        .on_reject = arena_printf(ctx->arena, "%s goes on after %s, and says what it assumed",
                                  self->spec.name, context_format_duration(ctx, ctx->team->spec.stall)),
    };
    *reply = repeated ? *repeated : *approval_open(ctx, self, draft);
    return true;
}

static const char *clip(Context *ctx, const char *text, size_t max_bytes)
{
    return arena_take(ctx->arena, text_clip(text, max_bytes));
}

static void send_reply(Context *ctx, const Approval *question, const Member *member, const char *text)
{
    bool is_answer = question->state != APPROVAL_WITHDRAWN;
    mail_post(ctx, (Message){.type = is_answer ? MAIL_MESSAGE : MAIL_NOTICE,
                             .sender = is_answer ? LEAD_ID : SYSTEM_ID,
                             .recipient = member->id,
                             .request_id = question->id,
                             .summary = clip(ctx, question->text, QUOTED_QUESTION_BYTES),
                             .text = text});
}

/* A message would cost a one-shot agent a separate turn, so the text goes with its task instead. */
static void resume_task(Context *ctx, const Member *member, const char *feedback)
{
    Task *task = task_get(ctx, member->claim.task);
    task->feedback = feedback;
    record_changed(ctx, task);
    claim_advance(ctx, task, member->claim.phase);
}

void agent_question_expire(Context *ctx, Approval *question)
{
    Member *member = member_get(ctx, question->member);
    const char *notice =
        arena_printf(ctx->arena, "Nobody has answered your question in %s: %s\n" CONTINUE_WITH_ASSUMPTION,
                     context_format_duration(ctx, ctx->team->spec.stall),
                     clip(ctx, question->text, QUOTED_QUESTION_BYTES));
    approval_withdraw(ctx, question);
    member->claim.unanswered += member->claim.task != 0;
    if (member->claim.rest_end)
        resume_task(ctx, member, notice);
    else if (!mail_why_undeliverable(ctx, member))
        send_reply(ctx, question, member, notice);
}

/* An option that is itself a number, such as a version, wins over the option with that number. */
static const char *resolve_option(const Approval *question, const char *answer)
{
    guint64 number;
    LIST_EACH (option, question->options)
        if (g_str_equal(*option, answer))
            return answer;
    return question->options.len &&
                   g_ascii_string_to_unsigned(answer, 10, 1, question->options.len, &number, NULL)
               ? question->options.items[number - 1]
               : answer;
}

static void keep_for_later_tasks(Context *ctx, const Approval *question)
{
    IntList earlier = ctx->team->answers;
    ctx->team->answers = (IntList){0};
    /* A full list loses its oldest answer. */
    for (size_t i = earlier.len >= MAX_KEPT_ANSWERS; i < earlier.len; i++)
        *LIST_PUSH(ctx->arena, &ctx->team->answers) = earlier.items[i];
    *LIST_PUSH(ctx->arena, &ctx->team->answers) = question->id;
    team_touch(ctx);
}

static void tell_answer(Context *ctx, const Approval *question, Member *member)
{
    member->claim.unanswered = 0;
    member_changed(ctx, member);
    if (member->claim.rest_end && !agent_converses(member->spec.agent))
        resume_task(ctx, member, "The lead's answer is above. Your earlier work is still in place.");
    else
        send_reply(ctx, question, member, question->feedback);
}

bool agent_question_answer(Context *ctx, Approval *question, const ApprovalDecide *request, GError **error)
{
    if (is_blank(request->feedback))
        return fail(error, ERROR_INVALID,
                    "approval %" PRId64
                    " is a question, so it needs an answer in words: `lead answer %" PRId64 " TEXT`",
                    question->id, question->id);
    if (strlen(request->feedback) > LIMIT_QUESTION_BYTES)
        return fail(error, ERROR_LIMIT, "an answer is limited to %d bytes; put more in a file, and name that",
                    (int)LIMIT_QUESTION_BYTES);
    question->feedback =
        resolve_option(question, g_strstrip((char *)arena_text(ctx->arena, request->feedback)));
    approval_set_state(ctx, question, request->approve ? APPROVAL_APPROVED : APPROVAL_REJECTED);
    keep_for_later_tasks(ctx, question);

    /* After a late answer the task may have another holder, or none, and its review may be under way. */
    int64_t waiting_member_id = question->task ? task_get(ctx, question->task)->holder : question->member;
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        Member *member = member_get(ctx, id);
        bool is_reviewing = member->claim.task && task_get(ctx, member->claim.task)->spec.review;
        if ((id == waiting_member_id || is_reviewing) && !mail_why_undeliverable(ctx, member))
            tell_answer(ctx, question, member);
    }
    return true;
}

ApprovalList agent_questions_answered(Context *ctx)
{
    ApprovalList answered = {0};
    LIST_EACH (id, ctx->team->answers) {
        const Approval *question = approval_get(ctx, *id);
        bool hides_asker = ctx->self->spec.isolated && question->member != ctx->self->id;
        *LIST_PUSH(ctx->arena, &answered) =
            (Approval){.id = *id,
                       .from = hides_asker ? "A member" : question->from,
                       .text = clip(ctx, question->text, QUOTED_QUESTION_BYTES),
                       .feedback = question->feedback};
    }
    size_t first = answered.len;
    for (size_t bytes = 0; first; first--) {
        bytes += strlen(answered.items[first - 1].text) + strlen(answered.items[first - 1].feedback);
        if (bytes > ALL_ANSWERS_BYTES)
            break;
    }
    return first ? (ApprovalList){.items = answered.items + first, .len = answered.len - first} : answered;
}

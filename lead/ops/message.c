#include "lead/ops/message.h"

#include <inttypes.h>

#include "base/clock.h"
#include "lead/ops/merge.h"
#include "lead/ops/task.h"
#include "schemas/budget.h"

bool lead_send(Lead *lead, const MessageSend *request, MessagePage *sent, GError **error)
{
    return lead_revive_chosen_host(lead, error) && ask_message_send(lead, request, sent, error);
}

bool lead_warn_if_task_done(Lead *lead, const char *name)
{
    Member member;
    if (ask_member_get(lead, &(MemberGet){name, 0}, &member, NULL) && member.spec.worktree &&
        !member.spec.read_only && member.tasks_done && !member.claim.task)
        lead_note(lead,
                  "%s has completed its task, so what it changes now is not merged. For a change, use `%s`",
                  name, lead_hint(lead, "task add TEXT --owner %s", name));
    return true;
}

bool lead_await_receipts(Lead *lead, MessageList sent, int64_t timeout, GError **error)
{
    int64_t deadline = clock_monotonic() + timeout;
    LIST_EACH (message, sent) {
        /* Each reply repeats the message's text, so it is not kept in the lead's arena. */
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) cause = NULL;
        Message settled;
        int64_t remaining = timeout ? MAX(deadline - clock_monotonic(), 1) : 0;
        if (lead_call(lead, OP_MESSAGE_WAIT, &(MessageWait){.id = message->id}, &settled, remaining, arena,
                      &cause)) {
            message->state = settled.state;
            message->reason = arena_text(lead->arena, settled.reason);
        } else if (error_code(cause) == ERROR_TIMEOUT) {
            return fail(error, ERROR_TIMEOUT,
                        "%s has not read message %" PRId64 " after %s; it stays in the inbox", message->to,
                        message->id, arena_take(arena, duration_format(timeout)));
        } else {
            return fail(error, error_code(cause), "message %" PRId64 " was sent, but: %s", message->id,
                        cause->message);
        }
    }
    return true;
}

bool lead_read_inbox(Lead *lead, bool wait, int64_t timeout, MessageList *unread, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error))
        return false;
    FeedRead next = {.stream = FEED_INBOX, .wait = wait && !team.unread};
    Feed feed;
    do {
        if (!lead_ask(lead, OP_FEED_READ, &next, &feed, next.wait ? timeout : 0, error))
            return false;
        LIST_EACH (message, feed.messages)
            *LIST_PUSH(lead->arena, unread) = *message;
        next.after = feed.cursor;
        next.wait = wait && !unread->len && !feed.ended;
    } while (feed.more || next.wait);
    return true;
}

bool lead_mark_read(Lead *lead, MessageList shown, GError **error)
{
    for (size_t done = 0; done < shown.len;) {
        MessageMark request = {.state = RECEIPT_READ};
        while (done < shown.len && request.ids.len < LIMIT_UNREAD_MESSAGES)
            *LIST_PUSH(lead->arena, &request.ids) = shown.items[done++].id;
        if (!ask_message_mark(lead, &request, NULL, error))
            return false;
    }
    return true;
}

/*
 * The broker runs neither hooks nor git, so the lead that approves a model's request does that part: it runs
 * the TaskCreated hooks for a command, and performs a merge into a branch.
 */
static bool prepare_petition(Lead *lead, ApprovalDecide *request, GError **error)
{
    TeamView team;
    ApprovalPage page;
    if (!lead_get_team(lead, &team, error) ||
        !ask_list_approvals(lead, &(ListApprovals){.after = request->id - 1, .all = true}, &page, error))
        return false;
    const Petition *petition = page.approvals.len ? page.approvals.items->petition : NULL;
    request->carried_out = true;
    if (petition && petition->task)
        return lead_check_new_tasks(lead, &team, (NewTaskList){&(NewTask){.spec = *petition->task}, 1, 1},
                                    OP_APPROVAL_DECIDE, request, error);
    return !petition || !petition->into || merge_approved(lead, petition->into, error);
}

/* A shim tells of the other budgets that its agent escapes, but does not know a plan's. */
static void note_unkept_budget(Lead *lead, const char *text, const Approval *plan)
{
    Budget budget;
    Member member;
    if (text && plan->question == QUESTION_PLAN && budget_parse(text, &budget, NULL) &&
        ask_member_get(lead, &(MemberGet){.name = plan->from}, &member, NULL) &&
        !(budget.is_money ? member.micro_usd.set : member.tokens.value > 0))
        lead_note(lead, "%s has reported no %s so far, and the budget counts only what an agent reports",
                  plan->from, budget.is_money ? "cost" : "tokens");
}

bool lead_decide(Lead *lead, const ApprovalDecide *request, Approval *approval, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (lead_revive_chosen_host(lead, &refusal) && ask_approval_decide(lead, request, approval, &refusal)) {
        note_unkept_budget(lead, request->budget, approval);
        return true;
    }
    if (error_code(refusal) != ERROR_BLOCKED)
        return fail_with(error, &refusal);
    ApprovalDecide prepared = *request;
    if (prepare_petition(lead, &prepared, error))
        return ask_approval_decide(lead, &prepared, approval, error);
    g_prefix_error(error, "approval %" PRId64 " stays open, and can be rejected: ", request->id);
    return false;
}

bool lead_answer(Lead *lead, int64_t id, const char *text, Approval *question, GError **error)
{
    ApprovalDecide request = {.id = id, .approve = true, .feedback = text, .is_answer = true};
    Task task;
    if (!lead_decide(lead, &request, question, error))
        return false;
    if (question->task && ask_task_get(lead, &(TaskGet){question->task}, &task, NULL) &&
        task.status == TASK_COMPLETED)
        lead_note(lead,
                  "task %" PRId64 " was completed without this answer, which only reviews and later tasks "
                  "get. To change that work, use `%s`",
                  question->task, lead_hint(lead, "task add TEXT --owner %s", question->from));
    return true;
}

bool lead_petition(Lead *lead, Petition petition, TeamView *team, Approval *approval, GError **error)
{
    return lead_get_team(lead, team, error) &&
           ask_petition_open(lead, &(PetitionOpen){petition}, approval, error);
}

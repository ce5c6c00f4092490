/* Sending and reading messages, and answering approvals. */
#include <inttypes.h>

#include "client/tools/send_message.h"
#include "lead/cli/flags.h"
#include "lead/ops/message.h"
#include "lead/ops/team.h"
#include "lead/render/records.h"

static bool run_send(Invocation *cli, GError **error)
{
    MessageSend request = {
        .to = invocation_word(cli, 0),
        .text = invocation_word(cli, 1),
        .summary = flag_text(cli, "summary"),
    };
    int64_t timeout = 0;
    if (!flag_duration(cli, "timeout", &timeout, error) ||
        !text_or_input(cli, &request.text, LIMIT_TEXT_BYTES, error) ||
        !text_or_input(cli, &request.summary, LIMIT_LINE_BYTES, error))
        return false;
    bool wait = timeout || flag_is_set(cli, "wait");
    TeamView team;
    MessagePage sent;
    if ((wait && !lead_get_team(cli->lead, &team, error)) || !lead_send(cli->lead, &request, &sent, error) ||
        (wait && !lead_await_receipts(cli->lead, sent.messages, timeout, error)))
        return false;
    if (cli->screen.json)
        screen_document(&cli->screen, format_sent_message(&request, &sent));
    return receipts_print(&cli->screen, sent.messages, error) &&
           lead_warn_if_task_done(cli->lead, request.to);
}

static bool run_inbox(Invocation *cli, GError **error)
{
    int64_t timeout = 0;
    if (!flag_duration(cli, "timeout", &timeout, error))
        return false;
    MessageList unread = {0};
    g_autoptr(GError) cause = NULL;
    if (!lead_read_inbox(cli->lead, timeout || flag_is_set(cli, "wait"), timeout, &unread, &cause)) {
        if (error_code(cause) == ERROR_TIMEOUT)
            return fail(error, ERROR_TIMEOUT, "no message came within %s", flag_text(cli, "timeout"));
        return fail_with(error, &cause);
    }
    screen_list(&cli->screen, &FULL_MESSAGE_FORMAT, &unread, "No unread messages.");
    return screen_flush(&cli->screen, error) && lead_mark_read(cli->lead, unread, error);
}

static bool run_messages(Invocation *cli, GError **error)
{
    return print_list(cli, OP_LIST_MESSAGES, &(ListMessages){0},
                      flag_is_set(cli, "full") ? &FULL_MESSAGE_FORMAT : &MESSAGE_FORMAT, "No messages.",
                      error);
}

static bool run_approvals(Invocation *cli, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&cli->screen, &APPROVAL_FORMAT);
    ListApprovals request = {.all = flag_is_set(cli, "all")};
    g_autoptr(Pager) pager = lead_pager(cli->lead, OP_LIST_APPROVALS, &request, error);
    for (const Approval *approval; pager && (approval = pager_next(pager));) {
        listing_add(listing, approval);
        if (approval->kind == APPROVAL_KIND_QUESTION && !approval->feedback)
            screen_say(&cli->screen, "Answer with `%s`.",
                       lead_hint(cli->lead, "answer %" PRId64 " TEXT", approval->id));
        else if (approval->state == APPROVAL_OPEN)
            screen_say(&cli->screen, "Answer with `%s` or `%s`.",
                       lead_hint(cli->lead, "approve %" PRId64, approval->id),
                       lead_hint(cli->lead, "reject %" PRId64 " FEEDBACK", approval->id));
    }
    if (!pager || !pager_check(pager, error))
        return false;
    listing_end(listing, "Nothing waits for your approval.");
    return true;
}

static bool answer_approval(Invocation *cli, bool approve, GError **error)
{
    ApprovalDecide request = {.approve = approve, .feedback = invocation_word(cli, 1)};
    request.budget = approve ? flag_text(cli, "budget") : NULL;
    request.always = approve && flag_is_set(cli, "always");
    Approval approval;
    if (!id_parse(invocation_word(cli, 0), &request.id, error) ||
        !text_or_input(cli, &request.feedback, LIMIT_TEXT_BYTES, error))
        return false;
    if (!approve && !*request.feedback)
        return fail(error, ERROR_INVALID, "the feedback is empty; say what should change");
    if (!lead_decide(cli->lead, &request, &approval, error))
        return false;
    approval_print_outcome(&cli->screen, &approval);
    return true;
}

static bool run_approve(Invocation *cli, GError **error)
{
    return answer_approval(cli, true, error);
}

static bool run_reject(Invocation *cli, GError **error)
{
    return answer_approval(cli, false, error);
}

static bool run_answer(Invocation *cli, GError **error)
{
    int64_t id;
    const char *text = invocation_word(cli, 1);
    Approval question;
    if (!id_parse(invocation_word(cli, 0), &id, error) ||
        !text_or_input(cli, &text, LIMIT_QUESTION_BYTES, error) ||
        !lead_answer(cli->lead, id, text, &question, error))
        return false;
    approval_print_outcome(&cli->screen, &question);
    return true;
}

const Command MESSAGE_COMMANDS[] = {
    {
        .name = "send",
        .arguments = "TO TEXT",
        .summary = "Send a message to a member, or to all",
        .details =
            "TO is a name, or '*' (quoted) for every member that can read. TEXT may be `-`, for standard "
            "input. A message that bounces is exit 1.",
        .example = "lead send alice 'Use the staging database'\ngit diff | lead send '*' - --wait",
        .groups = {OPTIONS({"summary", "TEXT", "A short summary of the message", 0},
                           {"wait", NULL, "Return when it has been read", 0},
                           {"timeout", "DURATION", "Wait, but no longer than this", 0})},
        .run = run_send,
    },
    {
        .name = "inbox",
        .summary = "Read your unread messages",
        .details = "The messages are marked as read once they are printed.",
        .example = "lead inbox --wait --timeout 5m",
        .groups = {OPTIONS({"wait", NULL, "If there is none, wait for one", 0},
                           {"timeout", "DURATION", "Wait, but no longer than this", 0})},
        .run = run_inbox,
    },
    {
        .name = "messages",
        .summary = "List all the team's messages, and whether each was read",
        .example = "lead messages",
        .groups = {OPTIONS({"full", NULL, "Show each whole text, not a table", 0})},
        .run = run_messages,
    },
    {
        .name = "approvals",
        .summary = "Show what waits for your answer, and what yes and no will do",
        .example = "lead approvals",
        .groups = {OPTIONS({"all", NULL, "Also those that are answered or withdrawn", 0})},
        .run = run_approvals,
    },
    {
        .name = "approve",
        .arguments = "ID [FEEDBACK]",
        .summary = "Answer an approval with yes",
        .example = "lead approve 1",
        .groups = {OPTIONS(
            {"budget", "BUDGET", "What the plan may spend, or how much more after a spent budget", 0},
            {"always", NULL, "Allow this permission for the whole team from now on", 0})},
        .run = run_approve,
    },
    {
        .name = "reject",
        .arguments = "ID FEEDBACK",
        .summary = "Answer an approval with no, and say why",
        .details = "The member is told the feedback, which may be `-` for standard input.",
        .example = "lead reject 1 'Keep the old API working'",
        .run = run_reject,
    },
    {
        .name = "answer",
        .arguments = "ID TEXT",
        .summary = "Answer an agent's question",
        .details =
            "TEXT is your answer, the number of one of the question's options, or `-` for standard input. "
            "The agent and every later task get it. You can still answer after the agent has gone on.",
        .example = "lead answer 1 'Keep Node 18'",
        .run = run_answer,
    },
    {0},
};

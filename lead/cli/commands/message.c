/* Sending and reading messages. */
#include "lead/ops/message.h"

#include "client/tools/send_message.h"
#include "lead/cli/flags.h"
#include "lead/core/lead.h"
#include "lead/ops/task.h"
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
        screen_document(&cli->screen, present_sent(&request, &sent));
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
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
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

const Command MESSAGE_COMMANDS[] = {
    {
        .name = "send",
        .arguments = "TO TEXT",
        .min_words = 2,
        .max_words = 2,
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
        .details = "They are marked read once they are printed.",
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
    {0},
};

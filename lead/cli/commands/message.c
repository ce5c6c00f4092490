#include "lead/cli/commands/message.h"

#include <inttypes.h>

#include "base/clock.h"
#include "client/tools/send_message.h"
#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/ops/task.h"
#include "lead/render/records.h"

static bool is_timeout(const GError *error)
{
    return error_code(error) == ERROR_TIMEOUT;
}

static bool await_receipts(Invocation *lead, MessageList sent, int64_t timeout, GError **error)
{
    int64_t deadline = clock_monotonic() + timeout;
    LIST_EACH (message, sent) {
        /* Not kept in the invocation's arena: each reply repeats the text. */
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) cause = NULL;
        Message settled;
        int64_t left = timeout ? MAX(deadline - clock_monotonic(), 1) : 0;
        if (invocation_call(lead, OP_MESSAGE_WAIT, &(MessageWait){.id = message->id}, &settled, left, arena,
                            &cause)) {
            message->state = settled.state;
            message->reason = arena_text(lead->arena, settled.reason);
        } else if (is_timeout(cause)) {
            return fail(error, ERROR_TIMEOUT,
                        "%s has not read message %" PRId64 " after %s; it stays in the inbox", message->to,
                        message->id, flag_text(lead, "timeout"));
        } else {
            return fail(error, error_code(cause), "message %" PRId64 " was sent, but: %s", message->id,
                        cause->message);
        }
    }
    return true;
}

static bool print_sent(Invocation *lead, const MessageSend *request, const MessagePage *sent, GError **error)
{
    const Message *bounced = NULL;
    if (lead->screen.json)
        screen_document(&lead->screen, present_sent(request, sent));
    LIST_EACH (message, sent->messages) {
        screen_say(&lead->screen, "Message %" PRId64 " to %s: %s", message->id, message->to,
                   enum_name(&RECEIPT_TYPE, message->state));
        if (message->state == RECEIPT_STORED && message->reason)
            screen_note("%s", message->reason);
        bounced = message->state == RECEIPT_BOUNCED ? message : bounced;
    }
    return !bounced || fail(error, ERROR_FAILED, "message %" PRId64 " to %s bounced: %s", bounced->id,
                            bounced->to, bounced->reason);
}

/* What a member changes outside a task is saved, but no merge takes it. */
static bool warn_if_done(Invocation *lead, const char *name)
{
    Member member;
    if (ask_member_get(lead, &(MemberGet){name, 0}, &member, NULL) && member.spec.worktree &&
        !member.spec.read_only && member.tasks_done && !member.claim.task)
        screen_note("%s has completed its task, so what it changes now is not merged. For a change, use `%s`",
                    name, invocation_hint(lead, "task add TEXT --owner %s", name));
    return true;
}

static bool run_send(Invocation *lead, GError **error)
{
    MessageSend request = {
        .to = invocation_word(lead, 0),
        .text = invocation_word(lead, 1),
        .summary = flag_text(lead, "summary"),
    };
    int64_t timeout = 0;
    if (!flag_duration(lead, "timeout", &timeout, error) ||
        !text_or_input(lead, &request.text, LIMIT_TEXT_BYTES, error) ||
        !text_or_input(lead, &request.summary, LIMIT_LINE_BYTES, error))
        return false;
    bool wait = timeout || flag_is_set(lead, "wait");
    TeamView team;
    MessagePage sent;
    return (!wait || invocation_team(lead, &team, error)) && work_send(lead, &request, &sent, error) &&
           (!wait || await_receipts(lead, sent.messages, timeout, error)) &&
           print_sent(lead, &request, &sent, error) && warn_if_done(lead, request.to);
}

bool inbox_fetch(Invocation *lead, bool wait, int64_t timeout, MessageList *unread, GError **error)
{
    TeamView team;
    if (!invocation_team(lead, &team, error))
        return false;
    FeedRead next = {.stream = FEED_INBOX, .wait = wait && !team.unread};
    Feed feed;
    do {
        if (!invocation_ask(lead, OP_FEED_READ, &next, &feed, next.wait ? timeout : 0, error))
            return false;
        LIST_EACH (message, feed.messages)
            *LIST_PUSH(lead->arena, unread) = *message;
        next.after = feed.cursor;
        next.wait = wait && !unread->len && !feed.ended;
    } while (feed.more || next.wait);
    return true;
}

bool inbox_mark_read(Invocation *lead, MessageList shown, GError **error)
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

static bool run_inbox(Invocation *lead, GError **error)
{
    int64_t timeout = 0;
    if (!flag_duration(lead, "timeout", &timeout, error))
        return false;
    MessageList unread = {0};
    g_autoptr(GError) cause = NULL;
    if (!inbox_fetch(lead, timeout || flag_is_set(lead, "wait"), timeout, &unread, &cause)) {
        if (is_timeout(cause))
            return fail(error, ERROR_TIMEOUT, "no message came within %s", flag_text(lead, "timeout"));
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    screen_list(&lead->screen, &FULL_MESSAGE_FORMAT, &unread, "No unread messages.");
    return screen_flush(error) && inbox_mark_read(lead, unread, error);
}

static bool run_messages(Invocation *lead, GError **error)
{
    return paging_print(lead, OP_LIST_MESSAGES, &(ListMessages){0},
                        flag_is_set(lead, "full") ? &FULL_MESSAGE_FORMAT : &MESSAGE_FORMAT, "No messages.",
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
        .groups = {OPTIONS({"summary", "TEXT", "A few words about it", 0},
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
        .summary = "List all the team's messages, and how far each has come",
        .example = "lead messages",
        .groups = {OPTIONS({"full", NULL, "Show each whole text, not a table", 0})},
        .run = run_messages,
    },
    {0},
};

/* Messages: their order, receipts and bounces (P3), and their senders (P8). */
#include "broker/rules/core/tables.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/checks.h"

static void check_mailbox(const World *world, const TeamRecords *team, int64_t owner)
{
    const Mailbox *kept = &team->mailboxes.items[owner];
    const Member *member = member_in(team, owner);
    Mailbox found = {0};
    /* By sender, squadbus first. One that is held comes after all that are not. */
    g_autofree int64_t *last = g_new0(int64_t, team->members.len + 2);
    LIST_EACH (message, team->messages) {
        if (message->recipient != owner || message->state == RECEIPT_BOUNCED)
            continue;
        int64_t place = message->position ? message->position : INT64_MAX;
        REQUIRE(world, place >= last[message->sender + 1], "P3: message %" PRId64 " overtook an earlier one",
                message->id);
        last[message->sender + 1] = place;
        if (is_settled(message))
            continue;
        REQUIRE(world, !member || (!is_gone(member) && !agent_is_shell(member->spec.agent)),
                "P3: message %" PRId64 " waits for one that will never read it", message->id);
        found.held += !message->position;
        found.unread += message->position != 0;
        found.direct += message->position && message->type == MAIL_MESSAGE;
    }
    REQUIRE(world, kept->unread == found.unread && kept->held == found.held && kept->direct == found.direct,
            "the counts of mailbox %" PRId64 " are not what its messages show", owner);
    bool asked = false;
    LIST_EACH (approval, team->approvals)
        asked |= approval->state == APPROVAL_OPEN && approval->question == QUESTION_EXCHANGE &&
                 approval->member == owner;
    REQUIRE(world, asked == (found.held > 0),
            "P3: mail is held without a question to the lead, or the reverse");
}

void check_mail_records(const World *world, const TeamRecords *team)
{
    for (int64_t owner = 0; owner <= team->team.members; owner++)
        check_mailbox(world, team, owner);
}

static bool is_from_a_sender(const Message *message)
{
    return message->type == MAIL_MESSAGE || message->type == MAIL_BROADCAST;
}

static bool sender_is_told(const TeamRecords *team, const Message *bounced)
{
    LIST_EACH (message, team->messages)
        if (message->type == MAIL_BOUNCE && message->request_id == bounced->id)
            return message->recipient == bounced->sender;
    const Member *sender = member_in(team, bounced->sender);
    return sender && (is_gone(sender) || agent_is_shell(sender->spec.agent));
}

static void check_receipt(const Change *change, const TeamRecords *team, const Message *old,
                          const Message *message)
{
    const MessageMark *mark = change_request(change, team, OP_MESSAGE_MARK);
    const Member *worker = change_worker(change, NULL);
    bool marked = mark && is_among(mark->ids, message->id);
    REQUIRE(change->world, !marked || message->recipient == (worker ? worker->id : 0),
            "P8: another than its recipient gave a receipt for message %" PRId64, message->id);
    REQUIRE(change->world, !marked || message->state >= mark->state,
            "P3: the receipt for message %" PRId64 " is lost", message->id);
    if (message->state == old->state)
        return;
    REQUIRE(change->world, !is_settled(old) && message->state > old->state,
            "P3: message %" PRId64 " went back on its receipt", message->id);
    if (is_from_a_sender(message) && message->state == RECEIPT_BOUNCED)
        REQUIRE(change->world, sender_is_told(team, message),
                "P3: message %" PRId64 " bounced, and its sender was not told", message->id);
    else if (is_from_a_sender(message))
        REQUIRE(change->world, marked, "P3: message %" PRId64 " has a receipt that nobody gave", message->id);
}

static int64_t count_readers(const TeamRecords *team, const Member *sender)
{
    int64_t readers = 0;
    LIST_EACH (member, team->members)
        readers += !is_gone(member) && !agent_is_shell(member->spec.agent) &&
                   (!are_kept_apart(sender, member) || member->id == sender->id);
    return readers;
}

/* A message that was sent after the member was asked to exit is never read, and bounces. */
static void check_corrections(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const Member *worker = change_worker(change, NULL);
    const Task *old = worker ? task_in(before, worker->claim.task) : NULL;
    if (!old || old->holder != worker->id || change->applied->team != after->team.id)
        return;
    const Task *task = task_in(after, old->identity.id);
    bool is_leaving =
        worker->stopping.shutdown == SHUTDOWN_ASKED || worker->stopping.shutdown == SHUTDOWN_AGREED;
    LIST_EACH (message, after->messages) {
        if (message->recipient != worker->id || !message->position || is_settled(message) ||
            message->id > before->team.messages || !is_from_a_sender(message) ||
            (message->sender && message->sender != after->team.deputy) ||
            (is_leaving && message->id > worker->stopping.shutdown_request))
            continue;
        REQUIRE(change->world, task->status != TASK_COMPLETED && task->tries.vetoes <= old->tries.vetoes,
                "P3: task %" PRId64 " completed or was vetoed over the lead's unread message %" PRId64,
                task->identity.id, message->id);
    }
}

/* Each new message and each receipt is one event, whether that has a row, shares one or has none. */
static void check_events(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t seq = before->team.events, sent = before->team.messages, receipts = 0;
    Key events = KEY(after->team.id, TABLE_EVENTS);
    SCAN_EACH (scan, change->store, scan_after(events, key_with_number(events, seq))) {
        EventRow row;
        store_get(change->store, scan.key, &EVENT_ROW_TYPE, &row, arena);
        sent += row.event.seq - seq - 1;
        seq = key_last_number(&scan.key);
        REQUIRE(change->world,
                row.last_message == sent && seq == row.event.seq + (int64_t)MAX(row.messages.len, 1) - 1,
                "the row of event %" PRId64 " is out of step with the messages", seq);
        receipts += (int64_t)row.messages.len + (row.event.type == EVENT_MESSAGE_BOUNCED);
    }
    LIST_EACH (message, after->messages)
        receipts -= message->state != (message->id <= before->team.messages
                                           ? before->messages.items[message->id - 1].state
                                           : RECEIPT_STORED);
    REQUIRE(change->world, !receipts && sent + after->team.events - seq == after->team.messages,
            "P3: the events do not match the messages and their receipts");
}

void check_mail_changes(const Change *change, const TeamRecords *before, const TeamRecords *after)
{
    const MessageSend *send = change_request(change, after, OP_MESSAGE_SEND);
    const Member *worker = change_worker(change, NULL);
    bool to_all = send && g_str_equal(send->to, "*");
    int64_t copies = 0;
    check_corrections(change, before, after);
    check_events(change, before, after);
    LIST_EACH (message, after->messages) {
        if (message->id <= before->team.messages) {
            check_receipt(change, after, &before->messages.items[message->id - 1], message);
        } else if (is_from_a_sender(message) && !message->request_id) {
            copies++;
            REQUIRE(change->world,
                    send && g_str_equal(message->text, send->text) &&
                        (to_all || g_ascii_strcasecmp(message->to, send->to) == 0 ||
                         (g_str_equal(send->to, "lead") && message->recipient == after->team.deputy)),
                    "P3: message %" PRId64 " is not what was sent", message->id);
            REQUIRE(change->world, g_str_equal(message->from, worker ? worker->spec.name : "lead"),
                    "P8: message %" PRId64 " is stamped with another sender", message->id);
        }
    }
    /* An agent's broadcast reaches the lead in its own place. */
    int64_t wanted =
        to_all ? count_readers(before, worker) + (worker && agent_is_shell(worker->spec.agent)) : 1;
    REQUIRE(change->world, !send || copies == wanted,
            "P3: a message was stored %" PRId64 " times for %" PRId64 " recipients", copies, wanted);
}

void check_inbox_feed(const Change *change)
{
    const TeamRecords *team = team_in(change->before, change->applied->team);
    const FeedRead *read = team ? change_request(change, team, OP_FEED_READ) : NULL;
    const Member *worker = change_worker(change, NULL);
    if (!read || read->stream != FEED_INBOX || (worker && worker->lifecycle != LIFE_RUNNING))
        return;
    g_autoptr(Arena) arena = arena_new();
    Feed feed = {0};
    if (!change->applied->waits)
        msgpack_decode(&FEED_TYPE, change->applied->reply.body, &feed, arena, NULL);
    int64_t owner = worker ? worker->id : 0, place = read->after;
    LIST_EACH (message, feed.messages) {
        REQUIRE(change->world,
                message->recipient == owner && message->position > place && !is_settled(message),
                "P3: message %" PRId64 " was handed over out of turn", message->id);
        place = message->position;
    }
    size_t due = 0;
    LIST_EACH (message, team->messages)
        due += message->recipient == owner && !is_settled(message) && message->position > read->after &&
               (!feed.more || message->position <= place);
    REQUIRE(change->world, due == feed.messages.len, "P3: an inbox's feed left a message out");
}

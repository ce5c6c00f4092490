/* How messages, their receipts and their events are kept. */
#include "broker/rules/core/inbox.h"
#include "tests/rules/stage.h"
#include "tests/unit/unit.h"

static int64_t send_text(Stage *stage, const char *from, const char *to)
{
    const MessagePage *sent =
        stage_ask(stage, from, OP_MESSAGE_SEND, &(MessageSend){.to = to, .text = "hello"});
    return sent->messages.items[0].id;
}

static void mark(Stage *stage, const char *who, Receipt state, int64_t first, int64_t last, Arena *arena)
{
    MessageMark request = {.state = state};
    for (int64_t id = first; id <= last; id++)
        *LIST_PUSH(arena, &request.ids) = id;
    stage_ask(stage, who, OP_MESSAGE_MARK, &request);
}

static Stage *with_two_members(void)
{
    Stage *stage = stage_new((TeamSpec){0}, NAMES("ann", "bob"));
    send_text(stage, "lead", "ann");
    send_text(stage, "lead", "bob");
    stage_start(stage, "ann");
    stage_start(stage, "bob");
    return stage;
}

static int64_t count_rows(Stage *stage, Table table)
{
    int64_t count = 0, team = stage_team(stage)->id;
    store_begin(stage_store(stage));
    SCAN_EACH (scan, stage_store(stage), scan_all(KEY(team, table)))
        count++;
    store_abort(stage_store(stage));
    return count;
}

TEST(a_message_and_its_receipts_wake_only_its_recipient_and_the_displays)
{
    g_autoptr(Stage) stage = with_two_members();
    mark(stage, "bob", RECEIPT_READ, 2, 2, arena);
    int64_t id = send_text(stage, "ann", "bob");
    assert_true(stage_woke(stage, TOPIC_INBOX) && stage_woke(stage, TOPIC_ACTIVITY));
    assert_false(stage_woke(stage, TOPIC_TEAM) || stage_woke(stage, TOPIC_MEMBER));
    for (Receipt state = RECEIPT_DELIVERED; state <= RECEIPT_READ; state++) {
        mark(stage, "bob", state, id, id, arena);
        assert_true(stage_woke(stage, TOPIC_ACTIVITY));
        assert_false(stage_woke(stage, TOPIC_TEAM) || stage_woke(stage, TOPIC_MEMBER));
    }
    assert_int_equal(stage_team(stage)->messages, id);
}

TEST(messages_that_are_read_together_leave_a_row_each_and_all_their_events)
{
    const int64_t first = 3, count = 4 * (int64_t)INBOX_PAGE_PLACES, last = first + count - 1;
    g_autoptr(Stage) stage = with_two_members();
    int64_t before = stage_team(stage)->events, event_rows = count_rows(stage, TABLE_EVENTS);
    for (int64_t id = first; id <= last; id++)
        assert_int_equal(send_text(stage, "ann", "bob"), id);
    mark(stage, "bob", RECEIPT_DELIVERED, first, last, arena);
    mark(stage, "bob", RECEIPT_READ, first, last, arena);
    mark(stage, "bob", RECEIPT_DELIVERED, first, last, arena);
    assert_int_equal(count_rows(stage, TABLE_EVENTS), event_rows + 2);
    /* These are the pages of the lead's two unread messages, and the page that Bob's next message goes on. */
    assert_int_equal(count_rows(stage, TABLE_INBOXES), 3);

    int64_t newest = send_text(stage, "ann", "bob");
    const Feed *inbox = stage_ask(stage, "bob", OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX});
    assert_true(inbox->messages.len == 2 && inbox->messages.items[0].id == 2 &&
                inbox->messages.items[1].id == newest);

    const EventKind kinds[] = {EVENT_MESSAGE_SENT, EVENT_MESSAGE_DELIVERED, EVENT_MESSAGE_READ,
                               EVENT_MESSAGE_SENT};
    FeedRead read = {FEED_EVENTS, .after = before, .credit = 7};
    int64_t seen = 0;
    for (bool more = true; more;) {
        const Feed *feed = stage_ask(stage, "lead", OP_FEED_READ, &read);
        LIST_EACH (event, feed->events) {
            bool is_sent = kinds[seen / count] == EVENT_MESSAGE_SENT;
            assert_true(event->seq == before + seen + 1 && event->type == kinds[seen / count]);
            assert_int_equal(event->message, seen < 3 * count ? first + seen % count : newest);
            assert_string_equal(event->member, is_sent ? "ann" : "bob");
            assert_string_equal(event->actor, is_sent ? "member:ann" : "member:bob");
            assert_int_equal(g_strcmp0(event->text, is_sent ? "bob" : NULL), 0);
            seen++;
        }
        read.after = feed->cursor;
        more = feed->more;
    }
    assert_int_equal(seen, 3 * count + 1);
}

TEST(a_page_of_events_reads_only_a_few_large_messages)
{
    g_autoptr(Stage) stage = with_two_members();
    FeedRead read = {FEED_EVENTS, .after = stage_team(stage)->events};
    MessageSend large = {.to = "bob", .text = repeated(arena, "x", LIMIT_PAGE_BYTES / 2)};
    for (int i = 0; i < 3; i++)
        stage_ask(stage, "ann", OP_MESSAGE_SEND, &large);
    const Feed *feed = stage_ask(stage, "lead", OP_FEED_READ, &read);
    assert_true(feed->events.len == 2 && feed->more);
}

TEST(a_refused_receipt_marks_none_of_its_messages)
{
    g_autoptr(Stage) stage = with_two_members();
    GError *error = NULL;
    MessageMark request = {{(int64_t[]){2, 1}, 2, 2}, RECEIPT_READ};
    assert_null(stage_try(stage, "bob", OP_MESSAGE_MARK, &request, &error));
    assert_error(&error, ERROR_FORBIDDEN, "message 1 is not in your inbox");
    const MessagePage *page = stage_ask(stage, "lead", OP_LIST_MESSAGES, &(ListMessages){0});
    assert_int_equal(page->messages.items[1].state, RECEIPT_STORED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_and_its_receipts_wake_only_its_recipient_and_the_displays),
        cmocka_unit_test(messages_that_are_read_together_leave_a_row_each_and_all_their_events),
        cmocka_unit_test(a_page_of_events_reads_only_a_few_large_messages),
        cmocka_unit_test(a_refused_receipt_marks_none_of_its_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "broker/rules/core/events.h"

#include "base/text.h"

enum {
    EVENT_TEXT_BYTES = 300,
};

static const char *clip(Context *ctx, const char *text)
{
    return text ? arena_take(ctx->arena, text_clip(text, EVENT_TEXT_BYTES)) : NULL;
}

static void add_row(Context *ctx, Event event, IntList messages)
{
    g_assert(ctx->team && event.type);
    event.seq = ctx->team->events + 1;
    event.at = ctx->command->now;
    event.text = clip(ctx, event.text);
    event.actor = ctx->actor;
    ctx->team->events += (int64_t)MAX(messages.len, 1);
    store_put(ctx->store, TEAM_KEY(ctx, TABLE_EVENTS, ctx->team->events), &EVENT_ROW_TYPE,
              &(EventRow){.event = event, .last_message = ctx->team->messages, .messages = messages});
}

void event_add(Context *ctx, Event event)
{
    add_row(ctx, event, (IntList){0});
    team_touch(ctx);
}

/* Saves the team's counters without its record. team_get puts the two together again. */
static void count_mail_events(Context *ctx, int64_t added)
{
    Team *team = ctx->team;
    /* A session's notes say nothing of messages, so they are as current as they were. */
    if (team->spec.session && team->notes.chronicled == team->events - added)
        team->notes.chronicled = team->events;
    MailCounters *counters = mail_counters(ctx, team->id);
    *counters = (MailCounters){team->events, team->messages, team->notes.chronicled};
    record_changed(ctx, counters);
    notify(ctx, TOPIC_ACTIVITY, 0);
}

int64_t event_add_message(Context *ctx)
{
    ctx->team->events++;
    ctx->team->messages++;
    count_mail_events(ctx, 1);
    return ctx->team->messages;
}

void event_add_receipts(Context *ctx, Event event, IntList messages)
{
    g_assert(messages.len);
    add_row(ctx, event, messages);
    count_mail_events(ctx, (int64_t)messages.len);
}

/* Returns the event `seq`, which the row either covers or comes after. */
static Event event_at(Context *ctx, const EventRow *row, int64_t seq, Page *page)
{
    int64_t index = seq - row->event.seq;
    if (index < 0) {
        const MessageRow *sent = message_row(ctx, row->last_message + index + 1, ABSENT_IS_DAMAGE);
        /* The message's text is read with it, so the text counts too, or a page could take a gigabyte. */
        page->bytes += sent->message.text ? (int64_t)strlen(sent->message.text) : 0;
        return (Event){.seq = seq,
                       .at = sent->message.sent_at,
                       .type = EVENT_MESSAGE_SENT,
                       .member = sent->message.from,
                       .message = sent->message.id,
                       .text = sent->message.to,
                       .actor = sent->actor};
    }
    assert_consistent(ctx, (size_t)index < MAX(row->messages.len, 1));
    Event event = row->event;
    event.seq = seq;
    event.message = row->messages.len ? row->messages.items[index] : event.message;
    return event;
}

bool events_read(Context *ctx, int64_t after, Page *page, EventList *events)
{
    Key prefix = TEAM_KEY(ctx, TABLE_EVENTS);
    Scan scan = scan_after(prefix, key_with_number(prefix, after));
    EventRow row;
    for (int64_t row_end = after; after < ctx->team->events && !page_is_full(page);) {
        if (after == row_end && scan_next(ctx->store, &scan)) {
            record_read(ctx, scan.key, &EVENT_ROW_TYPE, &row);
            row_end = key_last_number(&scan.key);
        } else if (after == row_end) {
            /* The log ends with messages, so this stands for the row that will come next. */
            row_end = ctx->team->events + 1;
            row = (EventRow){.event.seq = row_end, .last_message = ctx->team->messages};
        }
        Event event = event_at(ctx, &row, ++after, page);
        *LIST_PUSH(ctx->arena, events) = event;
        page_add(page, &EVENT_TYPE, &event);
    }
    return after < ctx->team->events;
}

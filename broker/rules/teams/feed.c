/* The streams that are read from a cursor: events, inboxes, transcripts and the scratchpad's changes. */
#include "broker/rules/core/events.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/inbox.h"
#include "broker/rules/core/scratchpad.h"

static void read_inbox(Context *ctx, int64_t owner, Feed *feed, Page *page)
{
    if (ctx->self && ctx->self->lifecycle != LIFE_RUNNING)
        return;
    for (const Message *message;
         (message = inbox_next(ctx, owner, feed->cursor)) && !(feed->more = page_is_full(page));) {
        *LIST_PUSH(ctx->arena, &feed->messages) = *message;
        page_add(page, &MESSAGE_TYPE, message);
        feed->cursor = message->position;
    }
}

/* Reads a transcript or the scratchpad's changes, whose keys are the prefix followed by the cursor. */
static void read_rows(Context *ctx, FeedStream stream, Key prefix, Feed *feed, Page *page)
{
    Scan scan = scan_after(prefix, key_with_number(prefix, feed->cursor));
    while (scan_next(ctx->store, &scan) && !(feed->more = page_is_full(page))) {
        feed->cursor = key_last_number(&scan.key);
        if (stream == FEED_SCRATCHPAD) {
            StateFile *file = LIST_PUSH(ctx->arena, &feed->files);
            record_read(ctx, scan.key, &STATE_FILE_TYPE, file);
            scratchpad_read(ctx, file->path, file);
            page_add(page, &STATE_FILE_TYPE, file);
        } else {
            Entry *entry = LIST_PUSH(ctx->arena, &feed->entries);
            record_read(ctx, scan.key, &ENTRY_TYPE, entry);
            page_add(page, &ENTRY_TYPE, entry);
        }
    }
}

/* Fills the page, and says in `topic` what announces more. */
static bool read_stream(Context *ctx, const FeedRead *request, Feed *feed, Page *page, Topic *topic,
                        GError **error)
{
    if (request->stream == FEED_INBOX) {
        *topic = (Topic){TOPIC_INBOX, .id = ctx->self ? ctx->self->id : LEAD_ID};
        read_inbox(ctx, topic->id, feed, page);
    } else if (request->stream == FEED_SCRATCHPAD) {
        topic->kind = TOPIC_SCRATCHPAD;
        read_rows(ctx, FEED_SCRATCHPAD, TEAM_KEY(ctx, TABLE_FILE_CHANGES), feed, page);
    } else if (ctx->self) {
        return fail(error, ERROR_FORBIDDEN, "a worker may follow only its inbox and the scratchpad");
    } else if (request->stream == FEED_EVENTS) {
        topic->kind = TOPIC_ACTIVITY;
        feed->more = events_read(ctx, feed->cursor, page, &feed->events);
        feed->cursor += page->items;
    } else {
        const Member *member = member_find(ctx, request->member ? request->member : "", error);
        if (!member)
            return false;
        *topic = (Topic){TOPIC_TRANSCRIPT, .id = member->id};
        read_rows(ctx, FEED_TRANSCRIPT, TEAM_KEY(ctx, TABLE_TRANSCRIPTS, member->id), feed, page);
    }
    return true;
}

HANDLER(feed_read, FeedRead, Feed)
{
    Page page = {.credit = request->credit};
    Topic topic = {0};
    reply->cursor = request->after;
    if (!read_stream(ctx, request, reply, &page, &topic, error))
        return false;
    reply->ended = !reply->more && ctx->team->state == TEAM_ARCHIVED;
    return page.items || reply->ended || !request->wait || wait_for(ctx, topic.kind, topic.id);
}

HANDLER(transcript_append, TranscriptAppend, Nothing)
{
    int64_t member = ctx->self->id;
    Key end_key = TEAM_KEY(ctx, TABLE_TRANSCRIPT_ENDS, member);
    int64_t seq = store_get_number(ctx->store, end_key);
    LIST_EACH (given, request->entries) {
        Entry entry = *given;
        entry.seq = ++seq;
        entry.at = ctx->command->now;
        store_put(ctx->store, TEAM_KEY(ctx, TABLE_TRANSCRIPTS, member, seq), &ENTRY_TYPE, &entry);
    }
    store_put_number(ctx->store, end_key, seq);
    notify(ctx, TOPIC_TRANSCRIPT, member);
    return true;
}

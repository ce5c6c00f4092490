/* The streams that are read from a cursor: events, inboxes, transcripts and the scratchpad's changes. */
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/scratchpad.h"

/* The key of each of a stream's rows is the prefix followed by the cursor. */
typedef struct {
    Key prefix;
    /* This says which number of a row's key is the cursor. */
    size_t cursor_index;
    TopicKind topic;
    int64_t subject;
    bool paused;
} Stream;

static bool find_stream(Context *ctx, const FeedRead *request, Stream *stream, GError **error)
{
    if (request->stream == FEED_INBOX) {
        int64_t owner = ctx->self ? ctx->self->id : LEAD_ID;
        *stream = (Stream){TEAM_KEY(ctx, TABLE_INBOXES, owner), 1, TOPIC_INBOX, owner,
                           ctx->self && ctx->self->lifecycle != LIFE_RUNNING};
        return true;
    }
    if (request->stream == FEED_SCRATCHPAD) {
        *stream = (Stream){TEAM_KEY(ctx, TABLE_FILE_CHANGES), .topic = TOPIC_SCRATCHPAD};
        return true;
    }
    if (ctx->self)
        return fail(error, ERROR_FORBIDDEN, "a worker may follow only its inbox and the scratchpad");
    if (request->stream == FEED_EVENTS) {
        *stream = (Stream){TEAM_KEY(ctx, TABLE_EVENTS), .topic = TOPIC_TEAM};
        return true;
    }
    const Member *member = member_find(ctx, request->member ? request->member : "", error);
    if (member)
        *stream =
            (Stream){TEAM_KEY(ctx, TABLE_TRANSCRIPTS, member->id), 1, TOPIC_TRANSCRIPT, member->id, false};
    return member != NULL;
}

static void read_item(Context *ctx, FeedStream stream, const Key *key, Feed *feed, Page *page)
{
    if (stream == FEED_INBOX) {
        const Message *message = message_get(ctx, key_last_number(key));
        *LIST_PUSH(ctx->arena, &feed->messages) = *message;
        page_add(page, &MESSAGE_TYPE, message);
    } else if (stream == FEED_SCRATCHPAD) {
        StateFile *file = LIST_PUSH(ctx->arena, &feed->files);
        record_read(ctx, *key, &STATE_FILE_TYPE, file);
        scratchpad_read(ctx, file->path, file);
        page_add(page, &STATE_FILE_TYPE, file);
    } else {
        const RecordType *type = stream == FEED_EVENTS ? &EVENT_TYPE : &ENTRY_TYPE;
        void *item = stream == FEED_EVENTS ? (void *)LIST_PUSH(ctx->arena, &feed->events)
                                           : LIST_PUSH(ctx->arena, &feed->entries);
        record_read(ctx, *key, type, item);
        page_add(page, type, item);
    }
}

HANDLER(feed_read, FeedRead, Feed)
{
    Stream stream;
    if (!find_stream(ctx, request, &stream, error))
        return false;
    Page page = {.credit = request->credit};
    reply->cursor = request->after;
    Scan scan =
        scan_after(stream.prefix, key_with_number(key_with_number(stream.prefix, request->after), INT64_MAX));
    while (!stream.paused && scan_next(ctx->store, &scan) && !(reply->more = page_is_full(&page))) {
        read_item(ctx, request->stream, &scan.key, reply, &page);
        reply->cursor = key_number(&scan.key, stream.cursor_index);
    }
    reply->ended = !reply->more && ctx->team->state == TEAM_ARCHIVED;
    return page.items || reply->ended || !request->wait || wait_for(ctx, stream.topic, stream.subject);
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

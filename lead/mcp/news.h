/*
 * The news that a model lead has not yet been told. It is read from a bookmark and not from the unread mail,
 * so that neither a person's `lead inbox` nor another `lead mcp` can consume it.
 */
#pragma once

#include "lead/core/lead.h"
#include "schemas/codec/json.h"

#define NEWS_NO_DEADLINE INT64_MAX

typedef struct {
    const char *team;
    MessageList messages; /* to be marked as read once they are passed on */
    const char *digest;   /* a summary of the team's progress, or NULL */
} News;

/* Starts a bookmark for the chosen team: at its first unread message, and at its latest event. */
bool news_begin(Lead *lead, Bookmark *bookmark, GError **error);
/*
 * Moves the bookmark past what it returns: one message, or as many as fit in `max_bytes` bytes. It waits
 * until the lead has something to decide or the work has ended, but not past `deadline`, on clock_monotonic.
 */
bool news_fetch(Lead *lead, Bookmark *bookmark, size_t max_bytes, int64_t deadline, News *news,
                GError **error);
/* Encodes the messages as a JSON array, with the digest as the last message. */
json_t *news_encode(const News *news);

#include "lead/tools/news.h"

#include <string.h>

#include "base/clock.h"
#include "lead/tools/digest.h"
#include "schemas/codec/fields.h"
#include "schemas/names.h"

enum {
    /* What a message takes as JSON, besides its text. */
    ENVELOPE_BYTES = 200,
};

bool news_begin(Invocation *lead, Bookmark *bookmark, GError **error)
{
    TeamView view;
    Feed unread;
    if (!invocation_team(lead, &view, error) ||
        !ask_feed_read(lead, &(FeedRead){.stream = FEED_INBOX, .credit = 1}, &unread, error))
        return false;
    *bookmark = (Bookmark){view.team.id, view.team.messages, view.team.events};
    if (unread.messages.len)
        bookmark->message = MIN(bookmark->message, unread.messages.items->id - 1);
    return true;
}

static bool collect_messages(Invocation *lead, const Team *team, Bookmark *bookmark, size_t room, News *news,
                             GError **error)
{
    size_t used = 0;
    while (bookmark->message < team->messages) {
        g_autoptr(Arena) arena = arena_new();
        MessagePage page;
        if (!call_list_messages(lead->client, &(ListMessages){bookmark->message}, &page, arena, error))
            return false;
        LIST_EACH (message, page.messages) {
            if (name_is_lead(message->to) && !name_is_lead(message->from) &&
                message->state != RECEIPT_BOUNCED) {
                used += ENVELOPE_BYTES + (message->text ? strlen(message->text) : 0);
                if (used > room && news->messages.len)
                    return true;
                record_detach(&MESSAGE_TYPE,
                              memcpy(LIST_PUSH(lead->arena, &news->messages), message, sizeof *message),
                              lead->arena);
            }
            bookmark->message = message->id;
        }
        if (!page.more)
            break;
    }
    return true;
}

static bool is_progress(const Event *event, const Team *team)
{
    return event->type == EVENT_TASK_COMPLETED || event->type == EVENT_TASK_FAILED ||
           event->type == EVENT_TASK_STUCK ||
           (event->type == EVENT_TEAM_ARCHIVED && team->stop != STOP_DELETE);
}

/* No further than the team's record, so that the digest covers all that the bookmark passes. */
static bool collect_progress(Invocation *lead, const Team *team, Bookmark *bookmark, News *news,
                             GError **error)
{
    bool found = false;
    for (int64_t after = bookmark->event; !found && after < team->events;) {
        g_autoptr(Arena) arena = arena_new();
        FeedRead next = {.stream = FEED_EVENTS, .after = after, .credit = team->events - after};
        Feed feed;
        if (!call_feed_read(lead->client, &next, &feed, arena, error))
            return false;
        LIST_EACH (event, feed.events)
            found |= is_progress(event, team);
        after = feed.more ? feed.cursor : team->events;
    }
    bookmark->event = team->events;
    return !found || (news->digest = digest_compose(lead, team, error)) != NULL;
}

static bool await_event(Invocation *lead, const Bookmark *bookmark, int64_t deadline, GError **error)
{
    g_autoptr(GError) cause = NULL;
    FeedRead next = {.stream = FEED_EVENTS, .after = bookmark->event, .credit = 1, .wait = true};
    int64_t timeout = deadline == NEWS_NO_DEADLINE ? 0 : MAX(deadline - clock_monotonic(), 1);
    if (invocation_ask(lead, OP_FEED_READ, &next, NULL, timeout, &cause) ||
        error_code(cause) == ERROR_TIMEOUT)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool news_fetch(Invocation *lead, Bookmark *bookmark, size_t room, int64_t deadline, News *news,
                GError **error)
{
    *news = (News){0};
    for (;;) {
        g_autoptr(Arena) arena = arena_new();
        TeamView view;
        if (!call_team_get(lead->client, &(TeamGet){0}, &view, arena, error) ||
            !collect_messages(lead, &view.team, bookmark, room, news, error) ||
            !collect_progress(lead, &view.team, bookmark, news, error))
            return false;
        if (news->messages.len || news->digest || view.team.state == TEAM_ARCHIVED ||
            clock_monotonic() >= deadline) {
            news->team = arena_text(lead->arena, view.team.spec.name);
            return true;
        }
        invocation_tend_host(lead, &view);
        if (!await_event(lead, bookmark, deadline, error))
            return false;
    }
}

json_t *news_encode(const News *news)
{
    json_t *list = json_array();
    LIST_EACH (stored, news->messages) {
        Message message = *stored;
        message.state = RECEIPT_READ;
        json_array_append_new(list, json_encode(&MESSAGE_TYPE, &message));
    }
    Message digest = {.from = SYSTEM_NAME,
                      .to = LEAD_NAME,
                      .type = MAIL_NOTICE,
                      .summary = "progress",
                      .text = news->digest,
                      .state = RECEIPT_READ,
                      .sent_at = clock_wall()};
    if (news->digest)
        json_array_append_new(list, json_encode(&MESSAGE_TYPE, &digest));
    return list;
}

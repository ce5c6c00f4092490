#include "lead/mcp/news.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "lead/mcp/brief.h"
#include "schemas/names.h"

/* A summary of a team's progress, in a few sentences for its lead. */
typedef struct {
    const char *text;
    bool work_has_ended; /* no task is running or ready */
    bool all_have_stopped;
} Digest;

enum {
    MAX_LISTED = 20,
};

static void add_count(GString *text, int64_t count, const char *state)
{
    if (count)
        g_string_append_printf(text, ", %" PRId64 " %s", count, state);
}

static void add_list(GString *text, const char *title, TextList items)
{
    if (!items.len)
        return;
    g_string_append_printf(text, " %s:", title);
    for (size_t i = 0; i < MIN(items.len, MAX_LISTED); i++)
        g_string_append_printf(text, "%s %s", i ? "," : "", items.items[i]);
    g_string_append(text, items.len > MAX_LISTED ? " and more." : ".");
}

/*
 * A brief list does not show which tasks have commands, so an agent is assumed to be able to claim those too.
 */
static bool could_claim(const MemberSpec *member, const Task *task)
{
    if (task->owner)
        return name_equal(task->owner, member->name);
    return !task->spec.role || name_equal(task->spec.role, member->role) ||
           name_equal(task->spec.role, member->pool);
}

/* If there are more pending tasks than one page holds, every member is assumed to be needed. */
static bool is_needed(const Member *member, const TaskPage *pending)
{
    LIST_EACH (task, pending->tasks)
        if (!task->stuck && could_claim(&member->spec, task))
            return true;
    return member->claim.task || member->spec.leads || pending->cursor;
}

static bool digest_compose(Lead *lead, const Team *team, Digest *digest, GError **error)
{
    MemberList members = {0};
    TaskPage pending;
    if (!lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error) ||
        !ask_list_tasks(lead, &(ListTasks){.status = TASK_PENDING, .brief = true}, &pending, error))
        return false;
    bool all_have_stopped = members.len > 0;
    TextList idle = {0}, ready = {0}, unneeded = {0};
    LIST_EACH (task, pending.tasks)
        if (!task->stuck && !task->blocked_by.len)
            *LIST_PUSH(lead->arena, &ready) = arena_printf(lead->arena, "%" PRId64, task->identity.id);
    LIST_EACH (member, members) {
        all_have_stopped &= member_has_ended(member) || member->spec.merges;
        if (member->state == MEMBER_IDLE)
            *LIST_PUSH(lead->arena, &idle) = member->spec.name;
        if (!member_has_ended(member) && member->state != MEMBER_DRAINING && !is_needed(member, &pending))
            *LIST_PUSH(lead->arena, &unneeded) = member->spec.name;
    }
    const TaskCounts *counts = &team->counts;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of %" PRId64 " tasks done", counts->completed, counts->tasks);
    add_count(text, counts->in_progress, "in progress");
    add_count(text, counts->failed, "failed");
    add_count(text, counts->stuck, "stuck");
    add_count(text, counts->cancelled, "cancelled");
    add_count(text, counts->deferred, "deferred");
    g_string_append(text, team->state == TEAM_ARCHIVED ? ". The team has ended."
                          : all_have_stopped           ? ". The members have stopped."
                                                       : ".");
    add_list(text, "Idle", idle);
    add_list(text, "Ready tasks", ready);
    add_list(text, "Could be shut down", unneeded);
    *digest = (Digest){arena_text(lead->arena, text->str),
                       !counts->in_progress && !ready.len && !pending.cursor, all_have_stopped};
    return true;
}

enum {
    /* The approximate size of a message as JSON, without its text. */
    ENVELOPE_BYTES = 200,
};

/* What has happened since the bookmark that the caller gave. */
typedef struct {
    size_t message_bytes;
    bool mail_is_urgent;
    bool task_completed, task_failed_or_stuck, member_stopped, team_ended;
} Changes;

bool news_begin(Lead *lead, Bookmark *bookmark, GError **error)
{
    TeamView view;
    Feed unread;
    if (!lead_get_team(lead, &view, error) ||
        !ask_feed_read(lead, &(FeedRead){.stream = FEED_INBOX, .credit = 1}, &unread, error))
        return false;
    *bookmark = (Bookmark){view.team.id, view.team.messages, view.team.events};
    if (unread.messages.len)
        bookmark->message = MIN(bookmark->message, unread.messages.items->id - 1);
    return true;
}

static bool can_be_delayed(const Message *message)
{
    return message->type == MAIL_BROADCAST ||
           (message->type == MAIL_SHUTDOWN_RESPONSE && message->approve.value);
}

static bool collect_messages(Lead *lead, const Team *team, Bookmark *bookmark, size_t max_bytes, News *news,
                             Changes *seen, GError **error)
{
    g_autoptr(Pager) pager = pager_new(lead->client, OP_LIST_MESSAGES, &(ListMessages){bookmark->message});
    for (const MessagePage *page; bookmark->message < team->messages && (page = pager_next_page(pager));) {
        LIST_EACH (message, page->messages) {
            if (name_is_lead(message->to) && !name_is_lead(message->from) &&
                message->state != RECEIPT_BOUNCED) {
                seen->message_bytes += ENVELOPE_BYTES + (message->text ? strlen(message->text) : 0);
                bool is_full = seen->message_bytes > max_bytes && news->messages.len;
                seen->mail_is_urgent |= is_full || !can_be_delayed(message);
                if (is_full)
                    return true;
                page_item_copy(OP_LIST_MESSAGES, message, &news->messages, lead->arena);
            }
            bookmark->message = message->id;
        }
    }
    return pager_check(pager, error);
}

/*
 * Reads no further than the last event in the team's record, so that the digest covers every event that the
 * bookmark passes.
 */
static bool collect_events(Lead *lead, const Team *team, Bookmark *bookmark, Changes *seen, GError **error)
{
    g_autoptr(Pager) pager =
        pager_new(lead->client, OP_FEED_READ, &(FeedRead){FEED_EVENTS, .after = bookmark->event});
    for (const Feed *feed; bookmark->event < team->events && (feed = pager_next_page(pager));) {
        LIST_EACH (event, feed->events) {
            if (event->seq > team->events)
                break;
            seen->task_completed |= event->type == EVENT_TASK_COMPLETED;
            seen->task_failed_or_stuck |= event->type == EVENT_TASK_FAILED || event->type == EVENT_TASK_STUCK;
            seen->member_stopped |= event->type == EVENT_MEMBER_STOPPED;
            seen->team_ended |= event->type == EVENT_TEAM_ARCHIVED && team->stopping.stop != STOP_DELETE;
        }
        bookmark->event = feed->more ? MIN(feed->cursor, team->events) : team->events;
    }
    return pager_check(pager, error);
}

/*
 * Sets `is_due` if the lead has something to decide or the work has ended, and then adds the digest. A team
 * that stops by itself has ended only when it is archived.
 */
static bool add_digest_if_due(Lead *lead, const Team *team, const Changes *seen, bool *is_due, News *news,
                              GError **error)
{
    bool is_running = team->state == TEAM_RUNNING;
    *is_due |=
        seen->mail_is_urgent || team->state == TEAM_ARCHIVED || (is_running && seen->task_failed_or_stuck);
    bool may_have_ended = is_running && !team->spec.one_run && !team->counts.in_progress;
    bool has_progress = seen->task_completed || seen->task_failed_or_stuck || seen->team_ended;
    if (!(*is_due || may_have_ended) || !(has_progress || seen->member_stopped))
        return true;
    Digest digest;
    if (!digest_compose(lead, team, &digest, error))
        return false;
    bool lost_all_members = may_have_ended && seen->member_stopped && digest.all_have_stopped;
    *is_due |= lost_all_members || (seen->task_completed && digest.work_has_ended);
    news->digest = *is_due && (has_progress || lost_all_members) ? digest.text : NULL;
    return true;
}

static bool await_event(Lead *lead, const Bookmark *bookmark, int64_t deadline, GError **error)
{
    g_autoptr(GError) cause = NULL;
    FeedRead next = {.stream = FEED_EVENTS, .after = bookmark->event, .credit = 1, .wait = true};
    int64_t timeout = deadline == NEWS_NO_DEADLINE ? 0 : MAX(deadline - clock_monotonic(), 1);
    return lead_ask(lead, OP_FEED_READ, &next, NULL, timeout, &cause) || error_code(cause) == ERROR_TIMEOUT ||
           fail_with(error, &cause);
}

bool news_fetch(Lead *lead, Bookmark *bookmark, size_t max_bytes, int64_t deadline, News *news,
                GError **error)
{
    *news = (News){0};
    for (Changes seen = {0};;) {
        g_autoptr(Arena) arena = arena_new();
        TeamView view;
        bool is_due = clock_monotonic() >= deadline;
        if (!call_team_get(lead->client, &(TeamGet){0}, &view, arena, error) ||
            !collect_messages(lead, &view.team, bookmark, max_bytes, news, &seen, error) ||
            !collect_events(lead, &view.team, bookmark, &seen, error) ||
            !add_digest_if_due(lead, &view.team, &seen, &is_due, news, error))
            return false;
        if (is_due) {
            news->team = arena_text(lead->arena, view.team.spec.name);
            return true;
        }
        lead_watch_host(lead, &view);
        if (!await_event(lead, bookmark, deadline, error))
            return false;
    }
}

json_t *news_encode(const News *news)
{
    json_t *list = json_encode_list(&MESSAGE_TYPE, &news->messages);
    Message digest = {.from = SYSTEM_NAME, .type = MAIL_NOTICE, .text = news->digest};
    if (news->digest)
        json_array_append_new(list, json_encode(&MESSAGE_TYPE, &digest));
    return brief_result(&(ToolCall){.tool = TOOL_READ_INBOX}, list);
}

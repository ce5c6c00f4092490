#include "lead/cli/progress.h"

#include <stdio.h>

#include "base/text.h"
#include "client/model/pager.h"
#include "lead/cli/approval_prompt.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    MAX_EVENTS_SHOWN = 100,
    MAX_MESSAGES_SHOWN = 100,
    MESSAGE_BYTES = 2000,
};

struct Progress {
    const char *team_name;
    Screen screen;
    Pager *feed, *inbox;
    StatusLines *status_lines; /* NULL unless the terminal can redraw lines */
    ApprovalPrompt *prompt;
    Arena *arena;
    EventList events; /* the notable ones, which are held back while an approval prompt is open */
    size_t events_shown;
    int64_t last_old_message;
    MessageList messages; /* members' messages to the lead, which are held back in the same way */
    size_t messages_shown;
};

static bool is_notable(EventKind kind)
{
    switch (kind) {
    case EVENT_TASK_FAILED:
    case EVENT_TASK_STUCK:
    case EVENT_TASK_VETOED:
    case EVENT_TASK_REQUEUED:
    case EVENT_MEMBER_STALLED:
    case EVENT_MEMBER_LOST:
    case EVENT_MEMBER_FAILED:
    case EVENT_HOST_OFFLINE:
    case EVENT_SHUTDOWN_REFUSED:
        return true;
    default:
        return false;
    }
}

static void print_messages(Progress *progress)
{
    for (; progress->messages_shown < progress->messages.len; progress->messages_shown++) {
        if (progress->messages_shown < MAX_MESSAGES_SHOWN)
            FULL_MESSAGE_FORMAT.print_block(&progress->screen,
                                            &progress->messages.items[progress->messages_shown]);
        else
            fprintf(stderr, "For later messages: lead inbox --team %s\n", progress->team_name);
    }
}

static void show_events(void *data)
{
    Progress *progress = data;
    if ((progress->events_shown == progress->events.len &&
         progress->messages_shown == progress->messages.len) ||
        approval_prompt_is_waiting(progress->prompt))
        return;
    status_lines_hide(progress->status_lines);
    print_messages(progress);
    for (; progress->events_shown < progress->events.len; progress->events_shown++) {
        if (progress->events_shown < MAX_EVENTS_SHOWN)
            event_print(&progress->screen, &progress->events.items[progress->events_shown]);
        else
            fprintf(stderr, "For later events: lead events --follow --team %s\n", progress->team_name);
    }
    status_lines_show(progress->status_lines);
}

static void on_events(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    const Feed *feed = page;
    if (!feed)
        return;
    LIST_EACH (event, feed->events) {
        approval_prompt_handle_event(progress->prompt, event);
        /* One event beyond the limit is kept, and show_events prints a hint in its place. */
        if (progress->screen.width && is_notable(event->type) && progress->events.len <= MAX_EVENTS_SHOWN) {
            Event *copy = LIST_PUSH(progress->arena, &progress->events);
            *copy = *event;
            record_detach(&EVENT_TYPE, copy, progress->arena);
        }
    }
    show_events(progress);
}

/* The messages stay unread, because nobody may be looking. `lead inbox` has their whole text. */
static void on_mail(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    const Feed *feed = page;
    if (!feed)
        return;
    LIST_EACH (message, feed->messages) {
        bool is_from_member = message->type == MAIL_MESSAGE || message->type == MAIL_BROADCAST;
        if (!is_from_member || message->id <= progress->last_old_message ||
            progress->messages.len > MAX_MESSAGES_SHOWN)
            continue;
        g_autofree char *excerpt = text_clip(message->text, MESSAGE_BYTES);
        Message *copy = LIST_PUSH(progress->arena, &progress->messages);
        *copy = *message;
        copy->text = excerpt;
        record_detach(&MESSAGE_TYPE, copy, progress->arena);
    }
    show_events(progress);
}

Progress *progress_new(Lead *lead, const TeamView *team, bool shows_approvals, bool is_quiet)
{
    Progress *progress = g_new(Progress, 1);
    *progress = (Progress){
        .team_name = team->team.spec.name, .screen = screen_open(stderr, false), .arena = arena_new()};
    const Screen *screen = &progress->screen;
    if (screen->width && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        progress->status_lines = status_lines_new(lead->client, screen, team);
    /* Without `shows_approvals`, an approval ends the wait and is in the report. A question does not. */
    ApprovalKind only_kind = shows_approvals ? APPROVAL_KIND_UNSET : APPROVAL_KIND_QUESTION;
    progress->prompt =
        approval_prompt_new(lead, screen, progress->status_lines, team, only_kind, show_events, progress);
    FeedRead from = {.stream = FEED_EVENTS, .after = team->team.events, .wait = true};
    progress->feed = pager_start(lead->client, OP_FEED_READ, &from, on_events, progress);
    progress->last_old_message = team->team.messages;
    if (!is_quiet)
        progress->inbox = pager_start(lead->client, OP_FEED_READ,
                                      &(FeedRead){.stream = FEED_INBOX, .wait = true}, on_mail, progress);
    return progress;
}

void progress_free(Progress *progress)
{
    g_clear_pointer(&progress->feed, pager_free);
    g_clear_pointer(&progress->inbox, pager_free);
    g_clear_pointer(&progress->prompt, approval_prompt_free);
    g_clear_pointer(&progress->status_lines, status_lines_free);
    print_messages(progress);
    fflush(stderr);
    arena_free(progress->arena);
    g_free(progress);
}

void progress_note(Progress *progress, const char *text)
{
    approval_prompt_interrupt(progress->prompt);
    status_lines_hide(progress->status_lines);
    screen_note("%s", text);
    status_lines_show(progress->status_lines);
    approval_prompt_resume(progress->prompt);
}

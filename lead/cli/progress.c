#include "lead/cli/progress.h"

#include <stdio.h>

#include "client/model/pager.h"
#include "lead/cli/approval_prompt.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    MAX_EVENTS_SHOWN = 100,
};

struct Progress {
    const char *name;
    Screen screen;
    Pager *feed;
    StatusLines *status_lines; /* NULL unless the terminal can redraw lines */
    ApprovalPrompt *prompt;    /* NULL unless approvals are shown */
    Arena *arena;
    EventList events; /* the notable ones, which are held back while an approval prompt is open */
    size_t events_shown;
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

static void show_events(void *data)
{
    Progress *progress = data;
    if (progress->events_shown == progress->events.len || approval_prompt_is_waiting(progress->prompt))
        return;
    status_lines_hide(progress->status_lines);
    for (; progress->events_shown < progress->events.len; progress->events_shown++) {
        if (progress->events_shown < MAX_EVENTS_SHOWN)
            event_print(&progress->screen, &progress->events.items[progress->events_shown]);
        else
            fprintf(stderr, "For later events: lead events --follow --team %s\n", progress->name);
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
        if (progress->prompt)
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

Progress *progress_new(Lead *lead, const TeamView *team, bool shows_approvals)
{
    Progress *progress = g_new(Progress, 1);
    *progress =
        (Progress){.name = team->team.spec.name, .screen = screen_open(stderr, false), .arena = arena_new()};
    const Screen *screen = &progress->screen;
    if (screen->width && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        progress->status_lines = status_lines_new(lead->client, screen, team);
    if (shows_approvals)
        progress->prompt =
            approval_prompt_new(lead, screen, progress->status_lines, team, show_events, progress);
    FeedRead from = {.stream = FEED_EVENTS, .after = team->team.events, .wait = true};
    if (shows_approvals || screen->width)
        progress->feed = pager_start(lead->client, OP_FEED_READ, &from, on_events, progress);
    return progress;
}

void progress_free(Progress *progress)
{
    g_clear_pointer(&progress->feed, pager_free);
    g_clear_pointer(&progress->prompt, approval_prompt_free);
    g_clear_pointer(&progress->status_lines, status_lines_free);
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

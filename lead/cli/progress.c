#include "lead/cli/progress.h"

#include <stdio.h>

#include "client/feed.h"
#include "lead/cli/approval_prompt.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    EVENTS_SHOWN = 100,
};

struct Progress {
    const char *name;
    Screen screen;
    Follower *follower;
    Ticker *ticker;         /* NULL unless the terminal can redraw a line */
    ApprovalPrompt *asking; /* NULL unless approvals are shown */
    Arena *arena;
    EventList events; /* the notable ones; they wait while the user is asked something */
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
    if (progress->events_shown == progress->events.len || approval_prompt_is_waiting(progress->asking))
        return;
    ticker_hide(progress->ticker);
    for (; progress->events_shown < progress->events.len; progress->events_shown++) {
        if (progress->events_shown < EVENTS_SHOWN)
            event_print(&progress->screen, &progress->events.items[progress->events_shown]);
        else
            fprintf(stderr, "For later events: lead events --follow --team %s\n", progress->name);
    }
    ticker_show(progress->ticker);
}

static void on_events(void *data, const Feed *feed, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    if (!feed)
        return;
    LIST_EACH (event, feed->events) {
        if (progress->asking)
            approval_prompt_take_event(progress->asking, event);
        if (progress->screen.width && is_notable(event->type) && progress->events.len <= EVENTS_SHOWN) {
            Event *kept = LIST_PUSH(progress->arena, &progress->events);
            *kept = *event;
            record_detach(&EVENT_TYPE, kept, progress->arena);
        }
    }
    show_events(progress);
    if (progress->ticker)
        ticker_refresh(progress->ticker);
}

Progress *progress_new(Lead *lead, const TeamView *team, bool shows_approvals)
{
    Progress *progress = g_new(Progress, 1);
    *progress =
        (Progress){.name = team->team.spec.name, .screen = screen_open(stderr, false), .arena = arena_new()};
    const Screen *screen = &progress->screen;
    if (screen->width && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        progress->ticker = ticker_new(lead->client, screen, team);
    if (shows_approvals)
        progress->asking = approval_prompt_new(lead, screen, progress->ticker, team, show_events, progress);
    if (shows_approvals || screen->width)
        progress->follower =
            feed_follow(lead->client, &(FeedRead){.stream = FEED_EVENTS, .after = team->team.events},
                        on_events, progress);
    return progress;
}

void progress_free(Progress *progress)
{
    g_clear_pointer(&progress->follower, follower_free);
    g_clear_pointer(&progress->asking, approval_prompt_free);
    g_clear_pointer(&progress->ticker, ticker_free);
    fflush(stderr);
    arena_free(progress->arena);
    g_free(progress);
}

void progress_remark(Progress *progress, const char *text)
{
    approval_prompt_interrupt(progress->asking);
    ticker_hide(progress->ticker);
    screen_note("%s", text);
    ticker_show(progress->ticker);
    approval_prompt_resume(progress->asking);
}

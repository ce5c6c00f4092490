#include "lead/run/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/feed.h"
#include "lead/report/diversion.h"
#include "lead/view/records.h"

enum {
    /* The counters are asked for only after an event, and no more often than this. */
    REFRESH_MS = 100,
    EVENTS_SHOWN = 100,
};

struct Progress {
    Client *client;
    const char *name;
    Diversion errors;
    Follower *follower;
    bool shows_approvals;
    int events_shown;

    bool updates; /* the terminal can redraw a line */
    char *status;
    int64_t team_call;
    guint refresh_timer;
    bool stale; /* an event came after the counters were asked for */

    int64_t approvals_call, last_approval;
};

static void erase_status(const Progress *progress)
{
    if (progress->updates)
        printf("\r\033[K");
}

static void draw_status(const Progress *progress)
{
    erase_status(progress);
    if (progress->status) {
        /* A line that wrapped could not be erased, and the window may have been resized. */
        g_autofree char *line = text_fit(progress->status, screen_open(false).width - 1);
        screen_put(&progress->errors.screen, STYLE_ACTIVE, line);
    }
    fflush(stdout);
}

static void set_status(Progress *progress, const Team *team)
{
    g_autofree char *tasks = task_counts_describe(&team->counts);
    GString *status = g_string_new(NULL);
    if (team->open_approvals)
        g_string_append(status, "Waiting for you; ");
    g_string_append_printf(status, "%s is %s; tasks: %s", progress->name,
                           enum_name(&TEAM_STATE_TYPE, team->state), tasks);
    g_free(progress->status);
    progress->status = g_string_free(status, FALSE);
    draw_status(progress);
}

static void refresh(Progress *progress);

static gboolean on_refresh_due(void *data)
{
    Progress *progress = data;
    progress->refresh_timer = 0;
    if (progress->stale)
        refresh(progress);
    return G_SOURCE_REMOVE;
}

/* Here and below, errors are left to the wait, which meets the same ones. */
static void on_team(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    progress->team_call = 0;
    progress->refresh_timer = g_timeout_add(REFRESH_MS, on_refresh_due, progress);
    if (reply)
        set_status(progress, &((const TeamView *)reply)->team);
}

static void refresh(Progress *progress)
{
    progress->stale = progress->team_call || progress->refresh_timer;
    if (!progress->stale)
        progress->team_call = client_send(progress->client, OP_TEAM_GET, &(TeamGet){0}, on_team, progress);
}

static void ask_for_approvals(Progress *progress);

static void on_approvals(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    const ApprovalPage *page = reply;
    if (!page)
        return;
    erase_status(progress);
    LIST_EACH (approval, page->approvals) {
        APPROVAL_VIEW.print_block(&progress->errors.screen, approval);
        printf("To answer, in another shell:\n"
               "  lead approve %" PRId64 " --team %s\n"
               "  lead reject %" PRId64 " FEEDBACK --team %s\n",
               approval->id, progress->name, approval->id, progress->name);
        progress->last_approval = approval->id;
    }
    draw_status(progress);
    if (page->more)
        ask_for_approvals(progress);
}

static void ask_for_approvals(Progress *progress)
{
    client_forget(progress->client, progress->approvals_call);
    progress->approvals_call =
        client_insist(progress->client, OP_LIST_APPROVALS, &(ListApprovals){.after = progress->last_approval},
                      on_approvals, progress);
}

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
    case EVENT_APPROVAL_APPROVED:
    case EVENT_APPROVAL_REJECTED:
    case EVENT_APPROVAL_WITHDRAWN:
        return true;
    default:
        return false;
    }
}

static void show_event(Progress *progress, const Event *event)
{
    if (progress->events_shown > EVENTS_SHOWN)
        return;
    erase_status(progress);
    if (progress->events_shown++ < EVENTS_SHOWN)
        event_print(&progress->errors.screen, event);
    else
        printf("For later events: lead events --follow --team %s\n", progress->name);
    draw_status(progress);
}

static void on_events(void *data, const Feed *feed, G_GNUC_UNUSED const GError *error)
{
    Progress *progress = data;
    if (!feed)
        return;
    LIST_EACH (event, feed->events) {
        if (event->type == EVENT_APPROVAL_OPENED && progress->shows_approvals)
            ask_for_approvals(progress);
        if (progress->errors.screen.width && is_notable(event->type))
            show_event(progress, event);
    }
    if (progress->updates)
        refresh(progress);
}

Progress *progress_new(Client *client, const TeamView *team, bool shows_approvals)
{
    Progress *progress = g_new(Progress, 1);
    *progress = (Progress){.client = client,
                           .name = team->team.spec.name,
                           .errors = diversion_begin(STDERR_FILENO),
                           .shows_approvals = shows_approvals};
    bool on_terminal = progress->errors.screen.width > 0;
    progress->updates = on_terminal && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (progress->updates)
        set_status(progress, &team->team);
    if (shows_approvals && team->team.open_approvals)
        ask_for_approvals(progress);
    if (shows_approvals || on_terminal)
        progress->follower = feed_follow(
            client, &(FeedRead){.stream = FEED_EVENTS, .after = team->team.events}, on_events, progress);
    return progress;
}

void progress_free(Progress *progress)
{
    erase_status(progress);
    diversion_end(&progress->errors);
    g_clear_pointer(&progress->follower, follower_free);
    client_forget(progress->client, progress->team_call);
    client_forget(progress->client, progress->approvals_call);
    g_clear_handle_id(&progress->refresh_timer, g_source_remove);
    g_free(progress->status);
    g_free(progress);
}

void progress_remark(Progress *progress, const char *text)
{
    erase_status(progress);
    screen_note("%s", text);
    draw_status(progress);
}

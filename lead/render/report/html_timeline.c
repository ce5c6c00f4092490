/* The HTML report's timeline. It is built from events, because a task records only its last attempt. */
#include <inttypes.h>

#include "base/clock.h"
#include "lead/render/listing.h"
#include "lead/render/report/html.h"
#include "schemas/names.h"

enum {
    /* A lane is measured in hundredths of a per cent. */
    LANE_WIDTH = 10000,
    /* Bars that are thinner than this, and as near to each other, are drawn as one. */
    MERGE_WIDTH = 100,
    MIN_BAR_WIDTH = 30,
    LABELLED_WIDTH = 500,
};

typedef struct {
    int64_t from, to; /* `to` is 0 until the bar ends */
    int64_t task;     /* the first task, if bars were merged */
    int64_t approval; /* set if the bar is a wait for this approval */
    int64_t attempts;
    Style style;
} Bar;

typedef struct {
    LIST_OF(Bar) work;
    LIST_OF(Bar) waits;
} Track;

typedef struct {
    HtmlReport *html;
    GHashTable *tracks;    /* by member */
    GHashTable *claimants; /* the track of each task that is claimed */
    int64_t start, length;
} Timeline;

static int64_t lane_position(const Timeline *timeline, int64_t time)
{
    return CLAMP((time - timeline->start) * LANE_WIDTH / timeline->length, 0, LANE_WIDTH);
}

static void end_attempt(Timeline *timeline, const Event *event)
{
    Track *track = g_hash_table_lookup(timeline->claimants, GSIZE_TO_POINTER(event->task));
    const Outline *task = html_outline(timeline->html, event->task);
    Bar *bar = track ? &track->work.items[track->work.len - 1] : NULL;
    if (!bar || !task || bar->task != event->task)
        return;
    g_hash_table_remove(timeline->claimants, GSIZE_TO_POINTER(event->task));
    bar->to = event->at;
    bar->style = event->type == EVENT_TASK_COMPLETED  ? task->style
                 : event->type == EVENT_TASK_FAILED   ? STYLE_BAD
                 : event->type == EVENT_TASK_REQUEUED ? STYLE_WARNING
                                                      : STYLE_FAINT;
    Bar *before = track->work.len > 1 ? bar - 1 : NULL;
    if (!before || before->style != bar->style)
        return;
    bool can_merge =
        before->attempts > 1 ||
        lane_position(timeline, before->to) - lane_position(timeline, before->from) < MERGE_WIDTH;
    if (can_merge && lane_position(timeline, bar->to) - lane_position(timeline, before->to) < MERGE_WIDTH) {
        before->to = bar->to;
        before->attempts++;
        track->work.len--;
    }
}

static void end_wait(Track *track, const Event *event)
{
    for (size_t i = track->waits.len; i-- > 0;) {
        if (track->waits.items[i].approval == event->approval) {
            track->waits.items[i].to = event->at;
            return;
        }
    }
}

static void add_event(Timeline *timeline, const Event *event)
{
    Arena *arena = timeline->html->lead->arena;
    Track *track = event->member ? g_hash_table_lookup(timeline->tracks, event->member) : NULL;
    Bar bar = {.from = event->at,
               .task = event->task,
               .approval = event->approval,
               .attempts = 1,
               .style = STYLE_ACTIVE};
    switch (event->type) {
    case EVENT_TASK_CLAIMED:
        if (track && html_outline(timeline->html, event->task)) {
            *LIST_PUSH(arena, &track->work) = bar;
            g_hash_table_insert(timeline->claimants, GSIZE_TO_POINTER(event->task), track);
        }
        break;
    case EVENT_TASK_COMPLETED:
    case EVENT_TASK_FAILED:
    case EVENT_TASK_REQUEUED:
    case EVENT_TASK_CANCELLED:
    case EVENT_TASK_DEFERRED:
        end_attempt(timeline, event);
        break;
    case EVENT_APPROVAL_OPENED:
        if (track)
            *LIST_PUSH(arena, &track->waits) = bar;
        break;
    case EVENT_APPROVAL_APPROVED:
    case EVENT_APPROVAL_REJECTED:
    case EVENT_APPROVAL_WITHDRAWN:
        if (track)
            end_wait(track, event);
        break;
    default:
        break;
    }
}

static bool add_feed_page(void *timeline, const void *feed, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (event, ((const Feed *)feed)->events)
        add_event(timeline, event);
    return true;
}

static const char *format_percent(Page *page, int64_t hundredths)
{
    return page_text(page, "%d.%02d", (int)(hundredths / 100), (int)(hundredths % 100));
}

static void put_bar(const Timeline *timeline, const Bar *bar)
{
    Page *page = timeline->html->page;
    const Outline *task = html_outline(timeline->html, bar->task);
    int64_t to = bar->to ? bar->to : timeline->start + timeline->length;
    int64_t left = lane_position(timeline, bar->from), width = MAX(lane_position(timeline, to) - left, 0);
    const char *label = bar->approval || !task ? page_text(page, "Approval %" PRId64, bar->approval)
                        : bar->attempts > 1    ? page_text(page, "%" PRId64 " tasks", bar->attempts)
                                               : task->subject;
    PAGE_PUT(page, "bar", "tone", bar->approval ? "asking" : page_css_class(bar->style), "task",
             page_number(page, bar->task), "left",
             format_percent(page, MIN(left, LANE_WIDTH - MIN_BAR_WIDTH)), "width",
             format_percent(page, width), "title",
             page_text(page, "%s: %s", label, page_adopt_text(page, span_describe(to - bar->from))), "label",
             width >= LABELLED_WIDTH && !bar->approval ? label : "");
}

static void put_lane(const Timeline *timeline, const char *name, const char *host)
{
    const Track *track = g_hash_table_lookup(timeline->tracks, name);
    PAGE_PUT(timeline->html->page, "lane", "worker", name, "host", host);
    LIST_EACH (bar, track->work)
        put_bar(timeline, bar);
    LIST_EACH (bar, track->waits)
        put_bar(timeline, bar);
    PAGE_PUT(timeline->html->page, "lane-end");
}

bool html_timeline(HtmlReport *html, GError **error)
{
    const Report *report = html->report;
    Page *page = html->page;
    g_autoptr(GHashTable) tracks = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) claimants = g_hash_table_new(NULL, NULL);
    int64_t end = report->state == TEAM_ARCHIVED ? report->ended_at : clock_wall();
    Timeline timeline = {html, tracks, claimants, report->created_at, MAX(end - report->created_at, 1)};
    LIST_EACH (member, html->members)
        g_hash_table_insert(tracks, (void *)member->spec.name, ARENA_NEW(html->lead->arena, Track));
    /* The lead's track shows the approvals that concern no member, such as a hard gate. */
    Track lead_track = {0};
    g_hash_table_insert(tracks, LEAD_NAME, &lead_track);
    if (!lead_visit_feed(html->lead, &(FeedRead){.stream = FEED_EVENTS}, add_feed_page, &timeline, error))
        return false;

    PAGE_PUT(page, "timeline", "half", page_adopt_text(page, span_describe(timeline.length / 2)), "whole",
             page_adopt_text(page, span_describe(timeline.length)));
    LIST_EACH (member, html->members) {
        const Track *track = g_hash_table_lookup(tracks, member->spec.name);
        if (!member->ran && !track->work.len)
            continue;
        bool name_includes_host =
            member->host && g_str_has_suffix(member->spec.name, page_text(page, ".%s", member->host));
        put_lane(&timeline, member->spec.name, name_includes_host ? "" : member->host);
    }
    if (lead_track.waits.len)
        put_lane(&timeline, LEAD_NAME, "");
    PAGE_PUT(page, "timeline-end");
    return true;
}

#include "lead/ops/notifier.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "client/local_host.h"
#include "lead/core/describe.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/finding.h"
#include "lead/ops/notify_runner.h"
#include "lead/ops/report.h"
#include "schemas/codec/fields.h"

#define HOME_NOTIFY "notify"
#define HANDOVER_TIMEOUT (2 * SECOND)

enum {
    POLL_INTERVAL_US = 10000,
    /* A request that a killed `lead` had sent may reach the broker after ours. */
    MAX_TEAM_SEARCHES = 5,
    SEARCH_INTERVAL_US = 200000,
    EXCERPT_BYTES = 120,
    MESSAGE_BYTES = 300,
};

typedef struct {
    Lead *lead;
    TeamView team;
    const char *host_key;
    NotifyRunner *runner;
    const char *cursor_path;
    int cursor_fd;
    int64_t since, cursor;
    bool ended;
} Notifier;

/*
 * The name includes the time of creation, because an earlier broker of this home may have used the same id.
 */
static const char *cursor_path(const Lead *lead, const Team *team)
{
    return arena_printf(lead->arena, "%s/" HOME_NOTIFY "/%" PRId64 "-%" PRId64, lead->home, team->id,
                        team->created_at);
}

void notifier_start(Lead *lead, const Charter *charter, const TeamView *known, const char *host_key,
                    Daemon *notifier)
{
    *notifier = (Daemon){0};
    if (text_is_empty(charter->notify))
        return;
    const char *earlier_cursor_path = known ? cursor_path(lead, &known->team) : NULL;
    for (int64_t end = clock_monotonic() + HANDOVER_TIMEOUT;
         earlier_cursor_path && file_is_locked(earlier_cursor_path) && clock_monotonic() < end;)
        g_usleep(POLL_INTERVAL_US);
    const char *words[] = {"notifier", arena_printf(lead->arena, "--host=%s", host_key),
                           arena_printf(lead->arena, "--since=%" PRId64, known ? known->team.events : 0),
                           NULL};
    g_autoptr(GError) error = NULL;
    if (!helper_process_start(lead, words, notifier, &error))
        lead_note(lead, "the notify command will not run: %s", error->message);
}

void notifier_release(Daemon *notifier)
{
    if (!notifier->pid)
        return;
    close(notifier->hold_fd);
    close(notifier->report_fd);
}

void notifier_ensure(Lead *lead, const TeamView *team)
{
    if (text_is_empty(team->charter.notify) || team->team.state == TEAM_ARCHIVED ||
        !local_host_has_key(lead->home, team->host_key) || file_is_locked(cursor_path(lead, &team->team)))
        return;
    Daemon notifier;
    notifier_start(lead, &team->charter, team, team->host_key, &notifier);
    notifier_release(&notifier);
}

/* Leaves the team's id 0 if the broker refused to create the team. */
static bool find_team(Notifier *notifier, GError **error)
{
    Lead *lead = notifier->lead;
    if (!lead_client_if_running(lead, error))
        return false;
    if (!notifier->host_key)
        return lead_get_team(lead, &notifier->team, error);
    for (int search = 0; search < MAX_TEAM_SEARCHES && !notifier->team.team.id; search++) {
        g_usleep(search ? SEARCH_INTERVAL_US : 0);
        g_autoptr(Pager) teams = pager_new(lead->client, OP_LIST_TEAMS, &(ListTeams){0});
        for (const TeamView *team; (team = pager_next(teams));)
            if (g_strcmp0(team->host_key, notifier->host_key) == 0)
                notifier->team.team.id = team->team.id;
        if (!pager_check(teams, error))
            return false;
        if (!local_host_has_key(lead->home, notifier->host_key))
            break;
    }
    lead_pin_team(lead, notifier->team.team.id);
    return !notifier->team.team.id || lead_get_team(lead, &notifier->team, error);
}

/* A notifier that `lead` has started waits for a broker that is down, because nobody would start another. */
static bool await_team(Notifier *notifier, GError **error)
{
    /* Standard input ends once the parent has sent the request that opens the team, or has died. */
    while (notifier->host_key && getchar() != EOF)
        continue;
    g_autoptr(GError) cause = NULL;
    while (!find_team(notifier, &cause) && notifier->host_key &&
           helper_process_may_retry(notifier->lead, cause)) {
        g_clear_error(&cause);
        g_usleep(SEARCH_INTERVAL_US);
    }
    return !cause || fail(error, error_code(cause), "%s", cause->message);
}

/*
 * The cursor only grows, so each write covers all of the previous one. A failed write is ignored, so that a
 * full disk does not stop the notices.
 */
static void save_cursor(const Notifier *notifier, int64_t seq)
{
    lseek(notifier->cursor_fd, 0, SEEK_SET);
    dprintf(notifier->cursor_fd, "%" PRId64 "\n", seq);
}

static bool describe_approval(Notifier *notifier, Notice *notice, Arena *arena, GError **error)
{
    ApprovalPage page;
    ListApprovals request = {.after = notice->approval - 1, .all = true};
    if (!call_list_approvals(notifier->lead->client, &request, &page, arena, error))
        return false;
    Approval approval =
        page.approvals.len ? page.approvals.items[0] : (Approval){.kind = APPROVAL_KIND_DECISION};
    g_autofree char *excerpt = text_clip(approval.text ? approval.text : "", EXCERPT_BYTES);
    notice->event = NOTICE_APPROVAL_OPENED;
    notice->kind = approval.kind;
    notice->member = approval.from;
    notice->text = approval.text;
    notice->summary = arena_printf(arena, "approval %" PRId64 " (%s) waits for you: %s", notice->approval,
                                   enum_name(&APPROVAL_KIND_TYPE, approval.kind), excerpt);
    notice->next = "approvals";
    return true;
}

static const char *describe_finding(const Finding *finding, Arena *arena)
{
    g_autofree char *severity = g_ascii_strup(severity_name(finding->severity), -1);
    g_autofree char *message = text_clip(finding->message, MESSAGE_BYTES);
    return arena_printf(arena, "%s %s on %s%s: %s", severity, finding->check, finding->host,
                        finding_change(finding, arena), message);
}

/* Puts an audit's findings in place of its counts of tasks. Without --alert-on change, warnings are told too.
 */
static void describe_findings(const TeamView *team, FindingList findings, Notice *notice, Arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool only_alerts = team->charter.audit.alert_on == ALERT_ON_CHANGE;
    LIST_EACH (finding, findings) {
        if (only_alerts ? !finding->alert : finding->silenced || !finding_is_or_was_notable(finding))
            continue;
        *LIST_PUSH(arena, &notice->findings) = *finding;
        g_string_append_printf(text, "%s%s", text->len ? "\n" : "",
                               arena_take(arena, text_for_line(describe_finding(finding, arena))));
    }
    if (!notice->findings.len)
        return;
    const Finding *first = notice->findings.items;
    notice->host = first->host;
    notice->check = first->check;
    notice->severity = first->severity;
    notice->text = arena_text(arena, text->str);
    notice->summary = describe_finding(first, arena);
    if (notice->findings.len > 1)
        notice->summary = arena_printf(arena, "%s; and %zu more", notice->summary, notice->findings.len - 1);
}

/* Leaves the notice's event unset for an audit that has no news. */
static bool describe_end(Notifier *notifier, const Event *event, Notice *notice, Arena *arena, GError **error)
{
    /* A team that has been purged meanwhile has still ended. */
    TeamView team;
    bool known = call_team_get(notifier->lead->client, &(TeamGet){0}, &team, arena, NULL);
    int outcome = OUTCOME_UNSET;
    enum_parse(&OUTCOME_TYPE, event->text, &outcome, NULL);
    notice->event = NOTICE_RUN_ENDED;
    notice->outcome = (Outcome)outcome;
    notice->text = known ? arena_take(arena, task_counts_describe(&team.team.counts)) : NULL;
    notice->summary =
        arena_printf(arena, "%s%s%s", event->text, known ? "; tasks: " : "", known ? notice->text : "");
    notice->next = "result";
    if (!known || !team.charter.audit.schedule)
        return true;
    Report report;
    if (!report_compute(notifier->lead, &team, &(ReportScope){0}, &report, error))
        return false;
    describe_findings(&team, report.findings, notice, arena);
    if (team.charter.audit.alert_on == ALERT_ON_CHANGE && outcome == OUTCOME_COMPLETED &&
        !notice->findings.len)
        notice->event = NOTICE_UNSET;
    return true;
}

static bool announce_event(Notifier *notifier, const Event *event, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Notice notice = {.team = notifier->team.team.spec.name,
                     .seq = event->seq,
                     .at = event->at,
                     .member = event->member,
                     .task = event->task,
                     .approval = event->approval,
                     .text = event->text};
    if (event->type == EVENT_APPROVAL_OPENED) {
        if (!describe_approval(notifier, &notice, arena, error))
            return false;
    } else if (event->type == EVENT_MEMBER_STALLED) {
        notice.event = NOTICE_MEMBER_STALLED;
        notice.summary = arena_printf(arena, "%s has stalled", event->member);
        notice.next = arena_printf(arena, "logs %s", event->member);
    } else if (event->type == EVENT_TEAM_ARCHIVED) {
        if (!describe_end(notifier, event, &notice, arena, error))
            return false;
        /*
         * An end at or before `since` was missed by a killed notifier, and the team has been resumed since.
         */
        notifier->ended = event->seq > notifier->since;
    }
    if (!notice.event)
        return true;
    notice.summary =
        arena_take(arena, text_for_line(arena_printf(arena, "%s: %s", notice.team, notice.summary)));
    notice.next = arena_printf(arena, "lead %s --team %s", notice.next, notice.team);
    /* The cursor is saved first, so that a crash cannot make a command run twice. */
    save_cursor(notifier, event->seq);
    notify_runner_announce(notifier->runner, &notice);
    return true;
}

static bool announce_next_events(Notifier *notifier, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Feed feed;
    FeedRead request = {.stream = FEED_EVENTS, .after = notifier->cursor, .wait = true};
    if (!call_feed_read(notifier->lead->client, &request, &feed, arena, error))
        return false;
    LIST_EACH (event, feed.events) {
        if (!notifier->ended && !announce_event(notifier, event, error))
            return false;
        notifier->cursor = event->seq;
    }
    notifier->ended |= feed.ended;
    return true;
}

static bool follow_events(Notifier *notifier, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(notifier->cursor_path), *saved_cursor = NULL;
    g_autoptr(GError) cause = NULL;
    g_auto(Descriptor) lock = folder_make(folder, &cause) ? file_lock(notifier->cursor_path, &cause) : -1;
    if (lock < 0)
        return error_code(cause) == ERROR_CONFLICT || fail(error, ERROR_FAILED, "%s", cause->message);
    notifier->cursor_fd = lock;
    if (g_file_get_contents(notifier->cursor_path, &saved_cursor, NULL, NULL) && *saved_cursor)
        notifier->cursor = g_ascii_strtoll(saved_cursor, NULL, 10);
    save_cursor(notifier, notifier->cursor);
    while (!notifier->ended &&
           (announce_next_events(notifier, &cause) || helper_process_may_retry(notifier->lead, cause)))
        g_clear_error(&cause);
    unlink(notifier->cursor_path);
    return !cause || fail(error, error_code(cause), "%s", cause->message);
}

bool notifier_run(Lead *lead, const char *host_key, const char *since, int64_t timeout, GError **error)
{
    Notifier notifier = {.lead = lead, .host_key = host_key};

    if (!await_team(&notifier, error))
        return false;
    if (!notifier.team.team.id)
        return true;
    if (!team_check_not_foreign(&notifier.team, "run its notify command", error))
        return false;
    if (text_is_empty(notifier.team.charter.notify))
        return fail(error, ERROR_NOT_FOUND,
                    "team %s has no notify command; give one with --notify when a team is made",
                    notifier.team.team.spec.name);

    g_autoptr(NotifyRunner) runner = notify_runner_new(&notifier.team.charter, timeout);
    notifier.runner = runner;
    notifier.cursor_path = cursor_path(lead, &notifier.team.team);
    notifier.cursor = notifier.since = since ? g_ascii_strtoll(since, NULL, 10) : notifier.team.team.events;
    return follow_events(&notifier, error);
}

#include "lead/render/dashboard.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "lead/ops/status.h"

enum {
    MOST_MEMBERS = 24,
    MOST_APPROVALS = 5,
    EXCERPT_BYTES = 200,
};

json_t *dashboard_encode(const Dashboard *dashboard)
{
    json_t *session =
        dashboard->team.team.spec.session ? json_encode(&SESSION_STATUS_TYPE, &dashboard->session) : NULL;
    return json_pack("{s:o,s:o,s:o,s:o,s:o,s:I,s:o*}", "team",
                     dashboard->team.team.id ? json_encode(&TEAM_VIEW_TYPE, &dashboard->team) : json_null(),
                     "members", json_encode_list(&MEMBER_TYPE, &dashboard->members), "stuck",
                     json_encode_list(&TASK_TYPE, &dashboard->stuck), "failed",
                     json_encode_list(&TASK_TYPE, &dashboard->failed), "approvals",
                     json_encode_list(&APPROVAL_TYPE, &dashboard->approvals), "unread",
                     (json_int_t)dashboard->team.unread, "session", session);
}

static void print_title(const Screen *screen, const TeamView *view)
{
    const Team *team = &view->team;
    Style style;
    const char *standing = team_standing(team, &style);
    g_autofree char *title = g_strconcat("Team ", team->spec.name, NULL);
    screen_put(screen, STYLE_STRONG, title);
    printf(": ");
    screen_put(screen, style, standing);
    bool archived = team->state == TEAM_ARCHIVED;
    g_autofree char *time =
        archived ? age_describe(team->ended_at) : span_describe(clock_wall() - team->created_at);
    printf(", %s %s\n", archived ? "archived" : "up", time);

    if (!text_is_empty(view->charter.goal)) {
        g_autofree char *goal = text_clip(view->charter.goal, EXCERPT_BYTES);
        screen_say(screen, "Goal: %s", goal);
    }
    g_autofree char *counts = task_counts_describe(&team->counts);
    screen_say(screen, "Tasks: %s", counts);
}

static void print_rest(const Screen *screen, int64_t left, const char *command, const char *team)
{
    if (left > 0)
        screen_say(screen, "%" PRId64 " more: `lead %s%s`", left, command, team);
}

static void print_members(const Screen *screen, const RecordFormat *view, MemberList members,
                          const char *team)
{
    g_autoptr(Table) table = table_new(screen, view->columns);
    for (size_t i = 0; i < MIN(members.len, MOST_MEMBERS); i++)
        view->add_row(table, &members.items[i]);
    if (members.len)
        putchar('\n');
    table_print(table);
    print_rest(screen, (int64_t)members.len - MOST_MEMBERS, "peers", team);
}

/* The cause has a line of its own: it is what the reader came for, and a column would cut it. */
static void print_troubles(const Screen *screen, const char *title, TaskList tasks, int64_t count,
                           const char *team)
{
    if (!count)
        return;
    screen_heading(screen, title);
    LIST_EACH (task, tasks) {
        const char *cause = task->stuck ? task->stuck : task->end.error;
        g_autofree char *subject = text_clip(task->spec.subject, EXCERPT_BYTES);
        g_autofree char *excerpt = text_clip(cause ? cause : "no reason was given", EXCERPT_BYTES);
        g_autofree char *line = text_for_line(excerpt);
        screen_say(screen, "Task %" PRId64 ": %s", task->identity.id, subject);
        printf("  %s\n", line);
    }
    g_autofree char *status = g_ascii_strdown(title, -1);
    g_autofree char *command = g_strconcat("task list --status ", status, NULL);
    print_rest(screen, count - (int64_t)tasks.len, command, team);
}

static void print_approvals(const Screen *screen, ApprovalList approvals, const char *team)
{
    if (!approvals.len)
        return;
    screen_heading(screen, "Waiting for you");
    for (size_t i = 0; i < MIN(approvals.len, MOST_APPROVALS); i++) {
        const Approval *approval = &approvals.items[i];
        g_autofree char *excerpt = text_clip(approval->text, EXCERPT_BYTES);
        screen_say(screen, "Approval %" PRId64 ", a %s from %s: %s", approval->id,
                   enum_name(&APPROVAL_KIND_TYPE, approval->kind), approval->from, excerpt);
        printf("  `lead approve %" PRId64 "%s` or `lead reject %" PRId64 " FEEDBACK%s`\n", approval->id, team,
               approval->id, team);
    }
    screen_say(screen, "`lead approvals%s` shows %s in full.", team, approvals.len > 1 ? "them all" : "it");
}

static void print_next_steps(const Screen *screen, const Dashboard *dashboard, const char *team)
{
    const TeamView *view = &dashboard->team;
    bool archived = view->team.state == TEAM_ARCHIVED;
    if (view->unread || dashboard->lacks_host || archived || !view->team.members)
        putchar('\n');
    if (view->unread) {
        g_autofree char *count = count_describe(view->unread, "unread message");
        screen_say(screen, "%s: `lead inbox%s`", count, team);
    }
    if (dashboard->lacks_host)
        screen_say(screen, "Its local host is not running, so no member can work. `lead attach%s` starts it.",
                   team);
    else if (archived)
        screen_say(screen, "`lead result%s` shows its report.", team);
    else if (!view->team.members)
        screen_say(screen, "No members. `lead spawn NAME --agent shell%s` adds one.", team);
}

void dashboard_print(const Screen *screen, const Dashboard *dashboard, bool name_team)
{
    const Team *team = &dashboard->team.team;
    g_autofree char *flag = name_team ? g_strconcat(" --team ", team->spec.name, NULL) : g_strdup("");
    print_title(screen, &dashboard->team);
    print_members(screen, team->spec.session ? &SESSION_MEMBER_FORMAT : &MEMBER_FORMAT, dashboard->members,
                  flag);
    if (team->spec.session)
        session_status_print(screen, team, &dashboard->session);
    print_troubles(screen, "Failed", dashboard->failed, team->counts.failed, flag);
    if (dashboard->failed.len)
        screen_say(screen, "`lead task get %" PRId64 "%s` shows what a task wrote.",
                   dashboard->failed.items[0].identity.id, flag);
    print_troubles(screen, "Stuck", dashboard->stuck, team->counts.stuck, flag);
    print_approvals(screen, dashboard->approvals, flag);
    print_next_steps(screen, dashboard, flag);
}

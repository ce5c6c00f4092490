#include "lead/render/dashboard.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    MAX_MEMBERS_SHOWN = 24,
    MAX_APPROVALS_SHOWN = 5,
    EXCERPT_BYTES = 200,
};

static json_t *dashboard_encode(const Dashboard *dashboard)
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

json_t *status_describe(Lead *lead, bool all, GError **error)
{
    Dashboard chosen;
    if (!all)
        return lead_status(lead, &chosen, error) ? dashboard_encode(&chosen) : NULL;
    DashboardList dashboards = {0};
    if (!lead_status_of_all(lead, true, &dashboards, error))
        return NULL;
    json_t *list = json_array();
    LIST_EACH (dashboard, dashboards)
        json_array_append_new(list, dashboard_encode(dashboard));
    return list;
}

static void add_member_row(Table *table, const void *record)
{
    const Member *member = record;
    table_cell(table, STYLE_PLAIN, member->spec.name);
    table_cell(table, STYLE_PLAIN, member->spec.model ? member->spec.model : member->spec.agent);
    table_cell(table, STYLE_PLAIN, member->host ? member->host : "-");
    table_cell(table, member_style(member), enum_name(&MEMBER_STATE_TYPE, member->state));
    table_id(table, member->claim.task);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->tasks_done);
    if (member->context_percent.set)
        table_cellf(table, STYLE_PLAIN, "%s%" PRId64 "%%", member->conversation.context_estimated ? "~" : "",
                    member->context_percent.value);
    else
        table_cell(table, STYLE_FAINT, "-");
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->compactions);
    table_cellf(table, STYLE_PLAIN, "%" PRId64, member->relays);
    if (member->tokens.set)
        table_cellf(table, STYLE_PLAIN, "%" PRId64, member->tokens.value);
    else
        table_cell(table, STYLE_FAINT, "-");
    if (member->waiting_for)
        table_cellf(table, STYLE_FAINT, "waits for %s", member->waiting_for);
    else
        table_cell(table, STYLE_FAINT, member->conversation.relay_due ? "a relay is due" : member->reason);
}

static const RecordFormat SESSION_MEMBER_FORMAT = {
    .type = &MEMBER_TYPE,
    .columns = (const Column[]){{.title = "MEMBER"},
                                {"MODEL", .elastic = true},
                                {"HOST", .elastic = true},
                                {.title = "STATE"},
                                {"TASK", .right = true, .optional = true},
                                {"DONE", .right = true},
                                {"CONTEXT", .right = true},
                                {"COMPACTIONS", .right = true},
                                {"RELAYS", .right = true},
                                {"TOKENS", .right = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_member_row,
};

static void print_session(const Screen *screen, const Team *team, const SessionStatus *status)
{
    g_autofree char *compactions = count_describe(status->compactions, "compaction"),
                    *relays = count_describe(status->relays, "relay"),
                    *files = count_describe(status->scratchpad_files, "file"),
                    *size = g_format_size((guint64)status->scratchpad_bytes),
                    *age = age_describe(status->updated_at);
    g_autoptr(GString) spent = g_string_new(NULL);
    if (status->tokens.set)
        g_string_append_printf(spent, ", %" PRId64 " tokens", status->tokens.value);
    if (status->cost)
        g_string_append_printf(spent, ", %s", status->cost);
    fputc('\n', screen->out);
    screen_say(screen, "Phase: %s", status->phase);
    screen_say(screen, "Totals: %" PRId64 " of %" PRId64 " members warm, %s, %s%s", status->warm,
               team->members, compactions, relays, spent->str);
    screen_say(screen, "Open approvals: %" PRId64, team->open_approvals);
    screen_say(screen, "Scratchpad: %s, %s (`lead state list`)", files, size);
    screen_say(screen, "Last update: %s", age);
}

static void print_title(const Screen *screen, const TeamView *view)
{
    const Team *team = &view->team;
    Style style;
    const char *standing = team_standing(team, &style);
    g_autofree char *title = g_strconcat("Team ", team->spec.name, NULL);
    screen_put(screen, STYLE_STRONG, title);
    fprintf(screen->out, ": ");
    screen_put(screen, style, standing);
    bool archived = team->state == TEAM_ARCHIVED;
    g_autofree char *time =
        archived ? age_describe(team->ended_at) : span_describe(clock_wall() - team->created_at);
    fprintf(screen->out, ", %s %s\n", archived ? "archived" : "up", time);

    if (!text_is_empty(view->charter.goal)) {
        g_autofree char *goal = text_clip(view->charter.goal, EXCERPT_BYTES);
        screen_say(screen, "Goal: %s", goal);
    }
    g_autofree char *counts = task_counts_describe(&team->counts);
    screen_say(screen, "Tasks: %s", counts);
}

static void print_more_hint(const Screen *screen, int64_t omitted, const char *command, const char *team_flag)
{
    if (omitted > 0)
        screen_say(screen, "%" PRId64 " more: `lead %s%s`", omitted, command, team_flag);
}

static void print_members(const Screen *screen, const RecordFormat *format, MemberList members,
                          const char *team_flag)
{
    g_autoptr(Table) table = table_new(screen, format->columns);
    for (size_t i = 0; i < MIN(members.len, MAX_MEMBERS_SHOWN); i++)
        format->add_row(table, &members.items[i]);
    if (members.len)
        fputc('\n', screen->out);
    table_print(table);
    print_more_hint(screen, (int64_t)members.len - MAX_MEMBERS_SHOWN, "peers", team_flag);
}

/* The cause has a line of its own: it is what the reader came for, and a column would cut it. */
static void print_problem_tasks(const Screen *screen, const char *title, TaskList tasks, int64_t count,
                                const char *team_flag)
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
        fprintf(screen->out, "  %s\n", line);
    }
    g_autofree char *status = g_ascii_strdown(title, -1);
    g_autofree char *command = g_strconcat("task list --status ", status, NULL);
    print_more_hint(screen, count - (int64_t)tasks.len, command, team_flag);
}

static void print_approvals(const Screen *screen, ApprovalList approvals, const char *team_flag)
{
    if (!approvals.len)
        return;
    screen_heading(screen, "Waiting for you");
    for (size_t i = 0; i < MIN(approvals.len, MAX_APPROVALS_SHOWN); i++) {
        const Approval *approval = &approvals.items[i];
        g_autofree char *excerpt = text_clip(approval->text, EXCERPT_BYTES);
        screen_say(screen, "Approval %" PRId64 ", a %s from %s: %s", approval->id,
                   enum_name(&APPROVAL_KIND_TYPE, approval->kind), approval->from, excerpt);
        if (approval->kind == APPROVAL_KIND_QUESTION)
            fprintf(screen->out, "  `lead answer %" PRId64 " TEXT%s`\n", approval->id, team_flag);
        else
            fprintf(screen->out, "  `lead approve %" PRId64 "%s` or `lead reject %" PRId64 " FEEDBACK%s`\n",
                    approval->id, team_flag, approval->id, team_flag);
    }
    screen_say(screen, "`lead approvals%s` shows %s in full.", team_flag,
               approvals.len > 1 ? "them all" : "it");
}

static void print_next_steps(const Screen *screen, const Dashboard *dashboard, const char *team_flag)
{
    const TeamView *view = &dashboard->team;
    bool archived = view->team.state == TEAM_ARCHIVED;
    if (view->unread || dashboard->lacks_host || archived || !view->team.members)
        fputc('\n', screen->out);
    if (view->unread) {
        g_autofree char *count = count_describe(view->unread, "unread message");
        screen_say(screen, "%s: `lead inbox%s`", count, team_flag);
    }
    if (dashboard->lacks_host)
        screen_say(screen, "Its local host is not running, so no member can work. `lead attach%s` starts it.",
                   team_flag);
    else if (archived)
        screen_say(screen, "`lead result%s` shows its report.", team_flag);
    else if (!view->team.members)
        screen_say(screen, "No members. `lead spawn NAME --agent shell%s` adds one.", team_flag);
}

void dashboard_print(const Screen *screen, const Dashboard *dashboard, bool name_team)
{
    const Team *team = &dashboard->team.team;
    g_autofree char *team_flag = name_team ? g_strconcat(" --team ", team->spec.name, NULL) : g_strdup("");
    print_title(screen, &dashboard->team);
    print_members(screen, team->spec.session ? &SESSION_MEMBER_FORMAT : &MEMBER_FORMAT, dashboard->members,
                  team_flag);
    if (team->spec.session)
        print_session(screen, team, &dashboard->session);
    print_problem_tasks(screen, "Failed", dashboard->failed, team->counts.failed, team_flag);
    if (dashboard->failed.len)
        screen_say(screen, "`lead task get %" PRId64 "%s` shows what a task wrote.",
                   dashboard->failed.items[0].identity.id, team_flag);
    print_problem_tasks(screen, "Stuck", dashboard->stuck, team->counts.stuck, team_flag);
    print_approvals(screen, dashboard->approvals, team_flag);
    print_next_steps(screen, dashboard, team_flag);
}

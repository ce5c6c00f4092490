#include "lead/cli/status_lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/model/team_model.h"
#include "lead/render/records.h"
#include "lead/render/width.h"

enum {
    MAX_MEMBERS = 12,
    NAME_COLUMNS = 24,
    STATE_COLUMNS = 8,
    /* A row has two spaces before each of its three columns. */
    GAP_COLUMNS = 6,
};

typedef struct {
    const Member *member;
    const char *name;
} Row;

struct StatusLines {
    TeamModel *model;
    const Screen *screen;
    const char *hint;
    int hide_depth;
    GArray *drawn_widths; /* the width of each line on the screen */
    guint draw_source;
};

static void record_line_width(StatusLines *lines, size_t width)
{
    g_array_append_val(lines->drawn_widths, width);
}

/* If the terminal has become narrower, as when a pane opens beside it, the lines have wrapped. */
static void erase(StatusLines *lines)
{
    size_t width = MAX(screen_open(stderr, false).width, 1), rows = 0;
    for (guint i = 0; i < lines->drawn_widths->len; i++)
        rows += MAX((g_array_index(lines->drawn_widths, size_t, i) + width - 1) / width, 1);
    for (; rows > 1; rows--)
        fprintf(stderr, "\r\033[K\033[A");
    fprintf(stderr, "\r\033[K");
    g_array_set_size(lines->drawn_widths, 0);
}

/* For example "12s  (for a lock) task 3: Fix the parser". */
static char *describe_activity(const Member *member, TaskList running)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const Task *task = NULL;
    LIST_EACH (candidate, running)
        if (candidate->identity.id == member->claim.task)
            task = candidate;
    if (task && task->started_at) {
        g_autofree char *age = span_describe(MAX((clock_wall() - task->started_at) / SECOND, 1) * SECOND);
        g_string_append_printf(text, "%s  ", age);
    }
    size_t age_size = text->len;
    if (member->waiting_for)
        g_string_append_printf(text, "(for %s) ", member->waiting_for);
    if (member->claim.task)
        g_string_append_printf(text, "task %" PRId64, member->claim.task);
    if (task)
        g_string_append_printf(text, ": %s",
                               task->spec.active_form ? task->spec.active_form : task->spec.subject);
    g_autofree char *sanitized = text_for_line(text->str + age_size);
    return g_strdup_printf("%.*s%s", (int)age_size, text->str, sanitized);
}

static void draw_row(StatusLines *lines, const Row *row, size_t name_width, size_t width)
{
    const char *state = enum_name(&MEMBER_STATE_TYPE, row->member->state);
    g_autofree char *name = text_fit(row->name, name_width);
    g_autofree char *activity = describe_activity(row->member, lines->model->running);
    g_autofree char *fitted = text_fit(activity, width - name_width - STATE_COLUMNS - GAP_COLUMNS);
    fprintf(stderr, "\n  %s%*s  ", name, (int)(name_width - text_width(name)), "");
    screen_put(lines->screen, member_style(row->member), state);
    fprintf(stderr, "%*s%s", (int)(STATE_COLUMNS + 2 - text_width(state)), "", fitted);
    record_line_width(lines, name_width + GAP_COLUMNS + STATE_COLUMNS + text_width(fitted));
}

static Row make_row(const Team *team, const Member *member, Arena *arena)
{
    const char *name = member->spec.name;
    bool adds_host = team->remote && member->host && !g_str_has_suffix(name, member->host);
    return (Row){member, adds_host ? arena_printf(arena, "%s on %s", name, member->host) : name};
}

/* Members with a task come first, and then the others that are running. */
static void draw_rows(StatusLines *lines, size_t width, size_t max_rows)
{
    const TeamModel *model = lines->model;
    g_autoptr(Arena) arena = arena_new();
    LIST_OF(Row) rows = {0};
    LIST_EACH (member, model->members)
        if (member->claim.task)
            *LIST_PUSH(arena, &rows) = make_row(&model->view.team, member, arena);
    LIST_EACH (member, model->members)
        if (!member->claim.task && !member->spec.merges && member->state != MEMBER_COLD &&
            !member_has_ended(member))
            *LIST_PUSH(arena, &rows) = make_row(&model->view.team, member, arena);
    size_t total = rows.len, count = total > max_rows ? MAX(max_rows, 1) - 1 : total, name_width = 0;
    for (size_t i = 0; i < count; i++)
        name_width = MAX(name_width, MIN(text_width(rows.items[i].name), NAME_COLUMNS));
    if (!max_rows || width < name_width + 2 * (size_t)STATE_COLUMNS)
        return;
    for (size_t i = 0; i < count; i++)
        draw_row(lines, &rows.items[i], name_width, width);
    if (count < total)
        record_line_width(lines, (size_t)fprintf(stderr, "\n  and %zu more", total - count) - 1);
}

static void draw(StatusLines *lines)
{
    if (lines->hide_depth)
        return;
    const Team *team = &lines->model->view.team;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t width = MAX(screen_open(stderr, false).width, 2) - 1;
    g_autofree char *tasks = task_counts_describe(&team->counts);
    g_autofree char *status = g_strdup_printf(
        "%s%s%s%s is %s; tasks: %s", team->open_approvals ? "Waiting for you" : "",
        team->open_approvals && lines->hint ? lines->hint : "", team->open_approvals ? "; " : "",
        team->spec.name, enum_name(&TEAM_STATE_TYPE, team->state), tasks);
    /* The counts matter more than a long name. */
    if (text_width(status) > width && !team->open_approvals) {
        g_free(status);
        status = g_strdup_printf("Team is %s; tasks: %s", enum_name(&TEAM_STATE_TYPE, team->state), tasks);
    }
    g_autofree char *line = text_fit(status, width);
    erase(lines);
    record_line_width(lines, text_width(line));
    screen_put(lines->screen, team->open_approvals ? STYLE_WARNING : STYLE_ACTIVE, line);
    draw_rows(lines, width, MIN(size.ws_row / 2, MAX_MEMBERS));
    fflush(stderr);
}

/* While a task runs, its age is redrawn every second. */
static gboolean on_draw_due(void *data)
{
    StatusLines *lines = data;
    draw(lines);
    lines->draw_source = lines->model->running.len ? g_timeout_add(SECOND, on_draw_due, lines) : 0;
    return G_SOURCE_REMOVE;
}

/*
 * An update of the TeamView needs no redraw of its own, because the team's members and tasks always follow
 * it, and their redraw covers all three.
 */
static void on_team_changed(void *data, TeamPart part)
{
    StatusLines *lines = data;
    if (part == TEAM_PART_VIEW)
        return;
    g_clear_handle_id(&lines->draw_source, g_source_remove);
    lines->draw_source = g_idle_add(on_draw_due, lines);
}

StatusLines *status_lines_new(Client *client, const Screen *screen, const TeamView *team)
{
    StatusLines *lines = g_new(StatusLines, 1);
    TeamModelOptions options = {TEAM_PART_MEMBERS | TEAM_PART_RUNNING, on_team_changed, lines,
                                .shares_client = true};
    *lines = (StatusLines){team_model_new(client, team, &options), screen,
                           .drawn_widths = g_array_new(FALSE, FALSE, sizeof(size_t))};
    draw(lines);
    return lines;
}

void status_lines_free(StatusLines *lines)
{
    status_lines_hide(lines);
    g_clear_handle_id(&lines->draw_source, g_source_remove);
    team_model_free(lines->model);
    g_array_unref(lines->drawn_widths);
    g_free(lines);
}

void status_lines_hide(StatusLines *lines)
{
    if (lines && !lines->hide_depth++)
        erase(lines);
}

void status_lines_show(StatusLines *lines)
{
    if (lines && !--lines->hide_depth)
        draw(lines);
    fflush(stderr);
}

void status_lines_set_hint(StatusLines *lines, const char *hint)
{
    if (lines)
        lines->hint = hint;
}

void status_lines_note_new_line(StatusLines *lines)
{
    if (lines && !lines->hide_depth)
        record_line_width(lines, 0);
}

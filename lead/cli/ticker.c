#include "lead/cli/ticker.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lead/render/records.h"
#include "lead/render/width.h"
#include "schemas/codec/fields.h"

enum {
    /* The records are asked for only after an event, and no more often than this. */
    REFRESH_MS = 100,
    MOST_MEMBERS = 12,
    TASKS_ASKED = 100,
    NAME_COLUMNS = 24,
    STATE_COLUMNS = 8,
    GAPS = 6,
};

typedef struct {
    const char *name, *state, *doing;
    Style style;
    int64_t task, since;
} Row;

/* One round of answers. */
typedef struct {
    Arena *arena;
    Team team;
    LIST_OF(Row) rows; /* those with a task first */
} Picture;

struct Ticker {
    Client *client;
    const Screen *screen;
    const char *hint;
    Picture shown, coming;
    int hidden;
    GArray *drawn; /* the width of each line on the screen */
    int64_t call;
    guint pause_timer, tick_timer;
    bool stale; /* an event came after the records were asked for */
};

static void note_line(Ticker *ticker, size_t width)
{
    g_array_append_val(ticker->drawn, width);
}

/* A terminal that has got narrower, as when a pane opens beside us, has wrapped the lines. */
static void erase(Ticker *ticker)
{
    size_t width = MAX(screen_open(stderr, false).width, 1), rows = 0;
    for (guint i = 0; i < ticker->drawn->len; i++)
        rows += MAX((g_array_index(ticker->drawn, size_t, i) + width - 1) / width, 1);
    for (; rows > 1; rows--)
        fprintf(stderr, "\r\033[K\033[A");
    fprintf(stderr, "\r\033[K");
    g_array_set_size(ticker->drawn, 0);
}

static void draw_row(Ticker *ticker, const Row *row, size_t name_width, size_t width)
{
    g_autofree char *name = text_fit(row->name, name_width);
    g_autofree char *age =
        row->since ? span_describe(MAX((clock_wall() - row->since) / SECOND, 1) * SECOND) : NULL;
    g_autofree char *doing = g_strdup_printf("%s%s%s", age ? age : "", age ? "  " : "", row->doing);
    g_autofree char *fitted = text_fit(doing, width - name_width - STATE_COLUMNS - GAPS);
    fprintf(stderr, "\n  %s%*s  ", name, (int)(name_width - text_width(name)), "");
    screen_put(ticker->screen, row->style, row->state);
    fprintf(stderr, "%*s%s", (int)(STATE_COLUMNS + 2 - text_width(row->state)), "", fitted);
    note_line(ticker, name_width + GAPS + STATE_COLUMNS + text_width(fitted));
}

static void draw_rows(Ticker *ticker, size_t width, size_t room)
{
    size_t all = ticker->shown.rows.len, count = all > room ? MAX(room, 1) - 1 : all, name_width = 0;
    for (size_t i = 0; i < count; i++)
        name_width = MAX(name_width, MIN(text_width(ticker->shown.rows.items[i].name), NAME_COLUMNS));
    if (!room || width < name_width + 2 * (size_t)STATE_COLUMNS)
        return;
    for (size_t i = 0; i < count; i++)
        draw_row(ticker, &ticker->shown.rows.items[i], name_width, width);
    if (count < all)
        note_line(ticker, (size_t)fprintf(stderr, "\n  and %zu more", all - count) - 1);
}

static void draw(Ticker *ticker)
{
    if (ticker->hidden)
        return;
    const Team *team = &ticker->shown.team;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t width = MAX(screen_open(stderr, false).width, 2) - 1;
    g_autofree char *tasks = task_counts_describe(&team->counts);
    g_autofree char *status = g_strdup_printf(
        "%s%s%s%s is %s; tasks: %s", team->open_approvals ? "Waiting for you" : "",
        team->open_approvals && ticker->hint ? ticker->hint : "", team->open_approvals ? "; " : "",
        team->spec.name, enum_name(&TEAM_STATE_TYPE, team->state), tasks);
    /* The counts matter more than a long name. */
    if (text_width(status) > width && !team->open_approvals) {
        g_free(status);
        status = g_strdup_printf("Team is %s; tasks: %s", enum_name(&TEAM_STATE_TYPE, team->state), tasks);
    }
    g_autofree char *line = text_fit(status, width);
    erase(ticker);
    note_line(ticker, text_width(line));
    screen_put(ticker->screen, team->open_approvals ? STYLE_WARNING : STYLE_ACTIVE, line);
    draw_rows(ticker, width, MIN(size.ws_row / 2, MOST_MEMBERS));
    fflush(stderr);
}

static gboolean on_tick(void *ticker)
{
    draw(ticker);
    return G_SOURCE_CONTINUE;
}

static gboolean on_pause_over(void *data)
{
    Ticker *ticker = data;
    ticker->pause_timer = 0;
    if (ticker->stale)
        ticker_refresh(ticker);
    return G_SOURCE_REMOVE;
}

/* A round also ends on an error, which is left to the wait: that meets the same one. */
static void end_round(Ticker *ticker)
{
    ticker->call = 0;
    ticker->pause_timer = g_timeout_add(REFRESH_MS, on_pause_over, ticker);
    g_clear_pointer(&ticker->coming.arena, arena_free);
}

static void on_tasks(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Ticker *ticker = data;
    if (!reply) {
        end_round(ticker);
        return;
    }
    Picture picture = ticker->coming;
    LIST_EACH (task, ((const TaskPage *)reply)->tasks) {
        const char *subject = task->spec.active_form ? task->spec.active_form : task->spec.subject;
        LIST_EACH (row, picture.rows) {
            if (row->task != task->identity.id)
                continue;
            row->doing = arena_take(
                picture.arena, text_for_line(arena_printf(picture.arena, "%s: %s", row->doing, subject)));
            row->since = task->started_at;
        }
    }
    ticker->coming = ticker->shown;
    ticker->shown = picture;
    end_round(ticker);
    g_clear_handle_id(&ticker->tick_timer, g_source_remove);
    if (picture.team.counts.in_progress)
        ticker->tick_timer = g_timeout_add(SECOND, on_tick, ticker);
    draw(ticker);
}

static void add_row(Picture *picture, const Member *member)
{
    g_autoptr(GString) doing = g_string_new(NULL);
    if (member->waiting_for)
        g_string_append_printf(doing, "(for %s) ", member->waiting_for);
    if (member->claim.task)
        g_string_append_printf(doing, "task %" PRId64, member->claim.task);
    bool names_host =
        !picture->team.remote || !member->host || g_str_has_suffix(member->spec.name, member->host);
    *LIST_PUSH(picture->arena, &picture->rows) = (Row){
        .name = arena_printf(picture->arena, "%s%s%s", member->spec.name, names_host ? "" : " on ",
                             names_host ? "" : member->host),
        .state = enum_name(&MEMBER_STATE_TYPE, member->state),
        .doing = arena_take(picture->arena, text_for_line(doing->str)),
        .style = member_style(member),
        .task = member->claim.task,
    };
}

static void on_members(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Ticker *ticker = data;
    if (!reply) {
        end_round(ticker);
        return;
    }
    MemberList members = ((const MemberPage *)reply)->members;
    LIST_EACH (member, members)
        if (member->claim.task)
            add_row(&ticker->coming, member);
    LIST_EACH (member, members)
        if (!member->claim.task && !member->spec.merges && member->state != MEMBER_COLD &&
            !member_has_ended(member))
            add_row(&ticker->coming, member);
    ListTasks request = {.status = TASK_IN_PROGRESS, .count = TASKS_ASKED, .brief = true};
    ticker->call = client_send(ticker->client, OP_LIST_TASKS, &request, on_tasks, ticker);
}

static Picture picture_of(const Team *team)
{
    Picture picture = {.arena = arena_new(), .team = *team};
    record_detach(&TEAM_TYPE, &picture.team, picture.arena);
    return picture;
}

static void on_team(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Ticker *ticker = data;
    if (!reply) {
        end_round(ticker);
        return;
    }
    ticker->coming = picture_of(&((const TeamView *)reply)->team);
    ticker->call = client_send(ticker->client, OP_LIST_MEMBERS, &(ListMembers){0}, on_members, ticker);
}

void ticker_refresh(Ticker *ticker)
{
    ticker->stale = ticker->call || ticker->pause_timer;
    if (!ticker->stale)
        ticker->call = client_send(ticker->client, OP_TEAM_GET, &(TeamGet){0}, on_team, ticker);
}

Ticker *ticker_new(Client *client, const Screen *screen, const TeamView *team)
{
    Ticker *ticker = g_new(Ticker, 1);
    *ticker = (Ticker){.client = client,
                       .screen = screen,
                       .shown = picture_of(&team->team),
                       .drawn = g_array_new(FALSE, FALSE, sizeof(size_t))};
    draw(ticker);
    ticker_refresh(ticker);
    return ticker;
}

void ticker_free(Ticker *ticker)
{
    ticker_hide(ticker);
    client_forget(ticker->client, ticker->call);
    g_clear_handle_id(&ticker->pause_timer, g_source_remove);
    g_clear_handle_id(&ticker->tick_timer, g_source_remove);
    g_clear_pointer(&ticker->coming.arena, arena_free);
    arena_free(ticker->shown.arena);
    g_array_unref(ticker->drawn);
    g_free(ticker);
}

void ticker_hide(Ticker *ticker)
{
    if (ticker && !ticker->hidden++)
        erase(ticker);
}

void ticker_show(Ticker *ticker)
{
    if (ticker && !--ticker->hidden)
        draw(ticker);
    fflush(stderr);
}

void ticker_set_hint(Ticker *ticker, const char *hint)
{
    if (ticker)
        ticker->hint = hint;
}

void ticker_note_new_line(Ticker *ticker)
{
    if (ticker && !ticker->hidden)
        note_line(ticker, 0);
}

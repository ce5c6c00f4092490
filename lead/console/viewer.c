#include "lead/console/viewer.h"

#include <inttypes.h>

#include "lead/console/errands.h"
#include "lead/console/figures.h"
#include "lead/console/input.h"
#include "lead/console/transcript.h"
#include "lead/console/watch.h"
#include "lead/render/records.h"
#include "schemas/codec/fields.h"

enum {
    ROWS_FOR_A_RULE = 6,
};

typedef struct {
    Client *client;
    Terminal *terminal;
    Transcript *transcript;
    Input *input;
    Errands *errands;
    Arena *arena; /* of the outlook */
    Outlook outlook;
    char *notice;
    bool notice_is_bad;
    GError *refusal;
} Viewer;

static bool is_over(const Outlook *outlook)
{
    return member_has_ended(outlook->member) || outlook->view.team.state == TEAM_ARCHIVED;
}

static void keep(Viewer *viewer, const Outlook *outlook)
{
    g_clear_pointer(&viewer->arena, arena_free);
    viewer->arena = arena_new();
    viewer->outlook = *outlook;
    record_detach(&OUTLOOK_TYPE, &viewer->outlook, viewer->arena);
}

static void on_changed(void *data, const Outlook *outlook, const GError *error)
{
    Viewer *viewer = data;
    if (error)
        viewer->refusal = g_error_copy(error);
    else
        keep(viewer, outlook);
    if (error || is_over(outlook))
        terminal_quit(viewer->terminal);
    terminal_touch(viewer->terminal);
}

static gboolean on_connection(void *data)
{
    terminal_touch(((Viewer *)data)->terminal);
    return G_SOURCE_CONTINUE;
}

static void on_errand_ended(void *data, const Errand *errand, bool succeeded, const char *said)
{
    Viewer *viewer = data;
    g_free(viewer->notice);
    viewer->notice = g_strdup(said);
    viewer->notice_is_bad = !succeeded;
    if (!succeeded && errand->typed && input_is_blank(viewer->input))
        input_set(viewer->input, errand->typed);
    terminal_touch(viewer->terminal);
}

static void on_pressed(void *data, const Press *press)
{
    Viewer *viewer = data;
    const char *team = viewer->outlook.view.team.spec.name, *name = viewer->outlook.member->spec.name;
    bool is_empty = !*input_text(viewer->input);
    bool scrolls = is_empty || (press->key != PRESS_HOME && press->key != PRESS_END);
    g_clear_pointer(&viewer->notice, g_free);
    if (is_empty && (press->key == CONTROL('c') || press->key == CONTROL('d'))) {
        terminal_quit(viewer->terminal);
    } else if (press->key == CONTROL('c')) {
        input_set(viewer->input, "");
    } else if (press->key == CONTROL('o')) {
        transcript_toggle_prompts(viewer->transcript);
    } else if (press->key == PRESS_ESCAPE) {
        errands_interrupt(viewer->errands, team, name);
    } else if (press->key == PRESS_ENTER && !input_is_blank(viewer->input)) {
        g_autofree char *text = input_take(viewer->input);
        errands_send(viewer->errands, team, name, text);
        document_scroll(transcript_document(viewer->transcript), PRESS_END);
    } else if (!scrolls || !document_scroll(transcript_document(viewer->transcript), press->key)) {
        input_edit(viewer->input, press);
    }
}

static void draw_title(const Viewer *viewer, Pen pen)
{
    const Member *member = viewer->outlook.member;
    g_autoptr(Arena) arena = arena_new();
    Style style;
    const char *context = figure_context(member, &style, arena);
    pen.inverse = true;
    pen_putf(&pen, STYLE_STRONG, " %s ", member->spec.name);
    pen.inverse = false;
    if (client_trouble(viewer->client))
        pen_put(&pen, STYLE_BAD, " reconnecting");
    else
        pen_putf(&pen, member_style(member), " %s", enum_name(&MEMBER_STATE_TYPE, member->state));
    if (member->claim.task)
        figure_put(&pen, STYLE_PLAIN, arena_printf(arena, "task %" PRId64, member->claim.task));
    figure_put(&pen, STYLE_WARNING, figure_note(member, arena));
    figure_put(&pen, style, context ? arena_printf(arena, "context %s", context) : NULL);
    figure_put(&pen, STYLE_PLAIN, figure_spend(member->micro_usd, member->tokens, arena));
    figure_put(&pen, STYLE_FAINT, member->host);
}

static void on_draw(void *data, Area screen)
{
    Viewer *viewer = data;
    draw_title(viewer, pen_at(area_take_top(&screen, 1), 0));
    Pen line = pen_at(area_take_bottom(&screen, 1), 0);
    Area rule = area_take_bottom(&screen, viewer->notice || screen.height >= ROWS_FOR_A_RULE);
    transcript_draw(viewer->transcript, screen);
    g_autofree char *remark = document_remark(transcript_document(viewer->transcript));
    Pen notice = pen_at(rule, 0);
    if (viewer->notice)
        pen_line(&notice, viewer->notice_is_bad ? STYLE_BAD : STYLE_GOOD, viewer->notice);
    else
        paint_rule(rule, NULL, remark);
    pen_putf(&line, STYLE_ACTIVE, "%s> ", viewer->outlook.member->spec.name);
    input_draw(viewer->input, line, "Enter sends, Esc interrupts, Ctrl+C leaves", true);
}

static bool show(Viewer *viewer, GError **error)
{
    if (!(viewer->terminal = terminal_open(&(TerminalUser){on_pressed, on_draw, viewer}, error)))
        return false;
    const char *name = viewer->outlook.member->spec.name;
    viewer->input = input_new();
    viewer->errands = errands_new(on_errand_ended, viewer);
    viewer->transcript =
        transcript_follow(viewer->client, viewer->outlook.view.team.id, name, viewer->terminal);
    Watch *watch = watch_new(viewer->client, name, on_changed, viewer);
    guint connection = watch_connection(viewer->client, on_connection, viewer);

    terminal_run(viewer->terminal);

    g_source_remove(connection);
    watch_free(watch);
    transcript_free(viewer->transcript);
    terminal_close(viewer->terminal);
    errands_finish(viewer->errands);
    input_free(viewer->input);
    g_free(viewer->notice);
    if (viewer->refusal)
        g_propagate_error(error, viewer->refusal);
    return !viewer->refusal;
}

bool viewer_run(Lead *lead, const Screen *screen, const char *name, GError **error)
{
    Outlook first;
    if (!ask_team_watch(lead, &(TeamWatch){.member = name}, &first, error))
        return false;
    g_autoptr(Client) client = watch_connect(lead->client, first.view.team.id);
    g_clear_pointer(&lead->client, client_free);
    Viewer viewer = {.client = client};
    keep(&viewer, &first);
    bool shown = is_over(&first) || show(&viewer, error);
    const Member *member = viewer.outlook.member;
    if (shown && is_over(&viewer.outlook))
        screen_say(screen, "%s has %s%s%s. `%s` shows its transcript.", member->spec.name,
                   member->state == MEMBER_FAILED ? "failed" : "stopped", member->reason ? ": " : "",
                   member->reason ? member->reason : "", lead_hint(lead, "logs %s", member->spec.name));
    arena_free(viewer.arena);
    return shown;
}

#include "lead/console/member_screen.h"

#include <inttypes.h>

#include "client/model/team_model.h"
#include "lead/console/actions.h"
#include "lead/console/input.h"
#include "lead/console/labels.h"
#include "lead/console/transcript.h"
#include "lead/render/records.h"

enum {
    MIN_ROWS_FOR_RULE = 6,
};

typedef struct {
    TeamModel *team;
    const char *name;
    Terminal *terminal;
    Transcript *transcript;
    Input *input;
    ActionQueue *actions;
    char *notice;
    bool notice_is_bad;
} MemberScreen;

static bool member_or_team_ended(const TeamView *view, const Member *member)
{
    return member_has_ended(member) || view->team.state == TEAM_ARCHIVED;
}

static void on_changed(void *data, G_GNUC_UNUSED TeamPart part)
{
    MemberScreen *self = data;
    if (self->team->error || member_or_team_ended(&self->team->view, self->team->member))
        terminal_quit(self->terminal);
    terminal_redraw(self->terminal);
}

static void on_action_ended(void *data, const Action *action, const char *message, const GError *error)
{
    MemberScreen *self = data;
    g_free(self->notice);
    self->notice = g_strdup(message);
    self->notice_is_bad = error != NULL;
    if (error && action->typed && input_is_blank(self->input))
        input_set(self->input, action->typed);
    terminal_redraw(self->terminal);
}

static void on_pressed(void *data, const KeyPress *press)
{
    MemberScreen *self = data;
    int64_t team = self->team->view.team.id;
    bool is_empty = !*input_text(self->input);
    bool scrolls = is_empty || (press->key != PRESS_HOME && press->key != PRESS_END);
    g_clear_pointer(&self->notice, g_free);
    if (is_empty && (press->key == CONTROL('c') || press->key == CONTROL('d'))) {
        terminal_quit(self->terminal);
    } else if (press->key == CONTROL('c')) {
        input_set(self->input, "");
    } else if (press->key == CONTROL('o')) {
        transcript_toggle_prompts(self->transcript);
    } else if (press->key == PRESS_ESCAPE) {
        action_queue_add(self->actions, team, (Action){.job.interrupt = self->name});
    } else if (press->key == PRESS_ENTER && !input_is_blank(self->input)) {
        g_autofree char *text = input_take(self->input);
        MessageSend message = {.to = self->name, .text = text};
        action_queue_add(self->actions, team,
                         (Action){.job.send = &message, .in_order = true, .typed = text});
        document_scroll(transcript_document(self->transcript), PRESS_END);
    } else if (!scrolls || !document_scroll(transcript_document(self->transcript), press->key)) {
        input_edit(self->input, press);
    }
}

static void draw_title(const MemberScreen *self, Pen pen)
{
    const Member *member = self->team->member;
    g_autoptr(Arena) arena = arena_new();
    Style style;
    const char *context = label_context(member, &style, arena);
    pen.inverse = true;
    pen_putf(&pen, STYLE_STRONG, " %s ", member->spec.name);
    pen.inverse = false;
    if (client_connection_error(self->team->client))
        pen_put(&pen, STYLE_BAD, " reconnecting");
    else
        pen_putf(&pen, member_style(member), " %s", enum_name(&MEMBER_STATE_TYPE, member->state));
    if (member->claim.task)
        label_put(&pen, STYLE_PLAIN, arena_printf(arena, "task %" PRId64, member->claim.task));
    label_put(&pen, STYLE_WARNING, label_note(member, arena));
    label_put(&pen, style, context ? arena_printf(arena, "context %s", context) : NULL);
    label_put(&pen, STYLE_PLAIN, label_spend(member->micro_usd, member->tokens, arena));
    label_put(&pen, STYLE_FAINT, member->host);
}

static void on_draw(void *data, Area screen)
{
    MemberScreen *self = data;
    draw_title(self, pen_at(area_take_top(&screen, 1), 0));
    Pen line = pen_at(area_take_bottom(&screen, 1), 0);
    Area rule = area_take_bottom(&screen, self->notice || screen.height >= MIN_ROWS_FOR_RULE);
    transcript_draw(self->transcript, screen);
    g_autofree char *remark = document_scroll_hint(transcript_document(self->transcript));
    Pen notice = pen_at(rule, 0);
    if (self->notice)
        pen_line(&notice, self->notice_is_bad ? STYLE_BAD : STYLE_GOOD, self->notice);
    else
        paint_rule(rule, NULL, remark);
    pen_putf(&line, STYLE_ACTIVE, "%s> ", self->name);
    input_draw(self->input, line, "Enter sends, Esc interrupts, Ctrl+C leaves", true);
}

static bool run_screen(MemberScreen *self, GError **error)
{
    if (!(self->terminal = terminal_open(&(TerminalCallbacks){on_pressed, on_draw, self}, error)))
        return false;
    self->input = input_new();
    self->actions = action_queue_new(on_action_ended, self);
    self->transcript =
        transcript_follow(self->team->client, self->team->view.team.id, self->name, self->terminal);

    terminal_run(self->terminal);

    transcript_free(self->transcript);
    terminal_close(self->terminal);
    input_free(self->input);
    g_free(self->notice);
    if (self->team->error)
        g_propagate_error(error, g_error_copy(self->team->error));
    return !self->team->error;
}

bool member_screen_run(Lead *lead, const Screen *screen, const char *name, GError **error)
{
    Outlook first;
    if (!ask_team_watch(lead, &(TeamWatch){.member = name}, &first, error))
        return false;
    MemberScreen self = {.name = first.member->spec.name};
    TeamModelOptions options = {TEAM_PART_CONNECTION, on_changed, &self, .member = first.member};
    self.team = team_model_new(lead->client, &first.view, &options);
    g_clear_pointer(&lead->client, client_free);
    bool shown = member_or_team_ended(&first.view, first.member) || run_screen(&self, error);
    const Member *member = self.team->member;
    if (shown && member_or_team_ended(&self.team->view, member))
        screen_say(screen, "%s has %s%s%s. `%s` shows its transcript.", member->spec.name,
                   member->state == MEMBER_FAILED ? "failed" : "stopped", member->reason ? ": " : "",
                   member->reason ? member->reason : "", lead_hint(lead, "logs %s", member->spec.name));
    team_model_free(self.team);
    g_clear_pointer(&self.actions, action_queue_finish);
    return shown;
}

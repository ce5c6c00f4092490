#include "lead/console/console.h"

#include "base/text.h"
#include "lead/console/internal.h"
#include "lead/ops/host.h"

static const TabKind *const KINDS[TAB_COUNT] = {&MEMBERS_TAB,   &TASKS_TAB, &MESSAGES_TAB,
                                                &APPROVALS_TAB, &TEAMS_TAB, &BACKLOG_TAB};

static void tab_open(Console *console, TabId id)
{
    console->tabs[id] = (Tab){.kind = KINDS[id], .shown = g_ptr_array_new(), .document = document_new(false)};
}

static void tab_close(Tab *tab)
{
    g_free(tab->query);
    g_ptr_array_unref(tab->shown);
    document_free(tab->document);
}

int64_t tab_rows(const Console *console, TabId id)
{
    return KINDS[id]->rows ? KINDS[id]->rows(console) : console->tabs[id].shown->len;
}

const void *tab_item(const Tab *tab)
{
    return tab->cursor.row >= 0 && tab->cursor.row < tab->shown->len ? tab->shown->pdata[tab->cursor.row]
                                                                     : NULL;
}

void tab_select(Console *console, TabId id, int64_t row)
{
    Tab *tab = &console->tabs[id];
    tab->cursor.row = row;
    /* On the last message nothing is selected, so that the cursor follows new messages. */
    if (id == TAB_MESSAGES)
        tab->selected = row + 1 < tab_rows(console, id) ? row + 1 : 0;
    else
        tab->selected = tab_item(tab) ? G_STRUCT_MEMBER(int64_t, tab_item(tab), tab->kind->id_offset) : 0;
}

int64_t tab_find_selected(const Tab *tab, int64_t fallback)
{
    for (guint row = 0; row < tab->shown->len; row++)
        if (G_STRUCT_MEMBER(int64_t, tab->shown->pdata[row], tab->kind->id_offset) == tab->selected)
            return row;
    return fallback;
}

static void on_view_changed(Console *console)
{
    const TeamView *view = &console->team->view;
    TeamDetails *details = &console->details;
    if (console->team->error)
        console_notify(console, STYLE_BAD, "Team %s: %s", view->team.spec.name,
                       console->team->error->message);
    if (view->team.approvals > details->approvals_seen && view->team.open_approvals)
        terminal_ring();
    /* The transcript's feed ended when the team was archived, so a resumed team needs a new one. */
    if (details->is_archived && view->team.state != TEAM_ARCHIVED)
        console->tabs[TAB_MEMBERS].detail_id = 0;
    details->approvals_seen = view->team.approvals;
    details->is_archived = view->team.state == TEAM_ARCHIVED;
    details->lacks_host = lead_lacks_host(console->lead, view);
    details->task_is_current = false;
}

static void on_team_changed(void *data, TeamPart part)
{
    Console *console = data;
    if (part == TEAM_PART_VIEW)
        on_view_changed(console);
    else if (part == TEAM_PART_MEMBERS)
        MEMBERS_TAB.filter_rows(console);
    else if (part == TEAM_PART_APPROVALS)
        APPROVALS_TAB.filter_rows(console);
    terminal_redraw(console->terminal);
}

static void close_team(Console *console)
{
    g_clear_pointer(&console->details.transcript, transcript_free);
    g_clear_pointer(&console->team, team_model_free);
}

void console_select_team(Console *console, const TeamView *team)
{
    for (TabId id = 0; id < TAB_TEAMS; id++) {
        tab_close(&console->tabs[id]);
        tab_open(console, id);
    }
    close_team(console);
    if (team) {
        TeamModelOptions options = {TEAM_PART_MEMBERS | TEAM_PART_APPROVALS, on_team_changed,
                                    .data = console};
        console->team = team_model_new(console->client, team, &options);
        console->details = (TeamDetails){.approvals_seen = team->team.approvals};
        on_view_changed(console);
    }
    /* A half-typed answer was meant for the previous team. */
    prompt_close(console);
    console_show(console, team ? TAB_MEMBERS : TAB_TEAMS);
}

bool console_has_tab(const Console *console, TabId tab)
{
    return tab == TAB_BACKLOG ? backlog_has_items(console) : console->team || tab == TAB_TEAMS;
}

void console_show(Console *console, TabId tab)
{
    if (!console_has_tab(console, tab))
        return;
    console->current = tab;
    console->is_zoomed = console->is_writing = false;
    team_directory_watch_teams(console->directory, tab == TAB_TEAMS);
    if (tab == TAB_APPROVALS && console->tabs[tab].cursor.row < 0)
        tab_select(console, tab, 0);
    if (tab == TAB_TASKS && !console->tabs[tab].detail_id)
        console->tabs[tab].cursor.row = MAX(tasks_most_relevant(console) - 1, 0);
    terminal_redraw(console->terminal);
}

void console_notify(Console *console, Style style, const char *format, ...)
{
    g_autofree char *text = FORMAT_VARARGS(format);
    document_clear(console->notice, false);
    document_add(console->notice, " ", style, text);
    terminal_redraw(console->terminal);
}

void console_act(Console *console, Action action)
{
    action_queue_add(console->actions, console->team ? console->team->view.team.id : 0, action);
}

Document *console_document(Console *console)
{
    if (console->current != TAB_MEMBERS)
        return console->tabs[console->current].document;
    return console->details.transcript ? transcript_document(console->details.transcript) : NULL;
}

Document *console_open_page(Console *console, const char *title)
{
    g_clear_pointer(&console->page, document_free);
    console->is_writing = false;
    console->page_title = title;
    return console->page = document_new(false);
}

static void keep_unsent(Console *console, InputField field, const char *text)
{
    g_free(console->unsent[field]);
    console->unsent[field] = g_strdup(text);
}

void console_action_ended(void *data, const Action *action, const char *message, const GError *error)
{
    Console *console = data;
    if (action->job.diff && !error) {
        diffs_show(console, message);
        return;
    }
    console_notify(console, error ? STYLE_BAD : STYLE_GOOD, "%s", message);
    if (!error || !action->typed)
        return;
    if (action->typed_field != INPUT_LINE)
        keep_unsent(console, (InputField)action->typed_field, action->typed);
    else if (input_is_blank(console->line))
        input_set(console->line, action->typed);
    /* The subject of a new task was typed at the prompt before its options. */
    if (action->typed_field == INPUT_TASK_OPTIONS)
        keep_unsent(console, INPUT_SUBJECT, action->job.command.items[action->job.command.len - 1]);
}

static void on_teams(void *data)
{
    Console *console = data;
    TEAMS_TAB.filter_rows(console);
    terminal_redraw(console->terminal);
}

static void on_default_team(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    if (reply && !console->team && console->current != TAB_BACKLOG)
        console_select_team(console, reply);
}

/* A console that has no team selects the one that a `lead` command would now choose. */
static void on_team_created(void *data)
{
    Console *console = data;
    if (!console->team && console->current != TAB_BACKLOG)
        client_send(console->client, OP_TEAM_GET, &(TeamGet){0}, on_default_team, console);
}

static void on_connection(void *data)
{
    Console *console = data;
    console->has_tried_to_connect = true;
    terminal_redraw(console->terminal);
}

static void run_main_loop(Console *console, const TeamView *team)
{
    console->actions = action_queue_new(console_action_ended, console);
    console->directory = team_directory_new(console->client, on_teams, on_team_created, console);
    console->line = input_new();
    console->answer = input_new();
    console->notice = document_new(false);
    for (TabId id = 0; id < TAB_COUNT; id++)
        tab_open(console, id);
    backlog_watch_begin(console);
    console_select_team(console, team);
    client_watch_connection(console->client, on_connection, console);

    terminal_run(console->terminal);

    close_team(console);
    g_clear_pointer(&console->page, document_free);
    prompt_close(console);
    for (TabId id = 0; id < TAB_COUNT; id++)
        tab_close(&console->tabs[id]);
    for (InputField field = 0; field < INPUT_COUNT; field++)
        g_free(console->unsent[field]);
    document_free(console->notice);
    input_free(console->answer);
    input_free(console->line);
    backlog_watch_end(console);
    team_directory_free(console->directory);
}

bool console_run(Lead *lead, GError **error)
{
    TeamView team;
    g_autoptr(GError) cause = NULL;
    bool has_team = ask_team_get(lead, &(TeamGet){0}, &team, &cause);
    /* If this directory has no team or several, the user chooses one on the screen. */
    if (!has_team && (lead->team.team || !ask_list_teams(lead, &(ListTeams){0}, NULL, NULL)))
        return fail_with(error, &cause);
    Console console = {.lead = lead};
    if (!(console.terminal = terminal_open(&(TerminalCallbacks){keys_press, frame_draw, &console}, error)))
        return false;
    console.client = client_open_persistent(lead->client, 0);
    client_choose_team(console.client, &lead->team);
    g_clear_pointer(&lead->client, client_free);
    run_main_loop(&console, has_team ? &team : NULL);
    client_free(console.client);
    terminal_close(console.terminal);
    action_queue_finish(console.actions);
    return true;
}

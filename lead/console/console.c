#include "lead/console/console.h"

#include "lead/console/state.h"

static const TabKind *const KINDS[TAB_COUNT] = {&MEMBERS_TAB, &TASKS_TAB, &MESSAGES_TAB, &APPROVALS_TAB,
                                                &TEAMS_TAB};

static void tab_open(Console *console, TabId id)
{
    console->tabs[id] = (Tab){.kind = KINDS[id], .shown = g_ptr_array_new(), .document = document_new(false)};
}

static void tab_close(Tab *tab)
{
    g_free(tab->sought);
    g_ptr_array_unref(tab->shown);
    document_free(tab->document);
}

void console_bind(Console *console, const TeamView *team)
{
    for (TabId id = 0; id < TAB_TEAMS; id++) {
        tab_close(&console->tabs[id]);
        tab_open(console, id);
    }
    g_clear_pointer(&console->board, board_free);
    console->board = team ? board_new(console, team) : NULL;
    /* What was half typed was meant for the other team. */
    prompt_close(console);
    console_show(console, team ? TAB_MEMBERS : TAB_TEAMS);
}

void console_show(Console *console, TabId tab)
{
    if (!console->board && tab != TAB_TEAMS)
        return;
    console->current = tab;
    console->zoomed = console->writing = false;
    if (tab == TAB_TEAMS)
        catalog_refresh(console->teams);
    else
        lookouts_dismiss(console);
    if (tab == TAB_APPROVALS && console->tabs[tab].cursor.row < 0) {
        console->tabs[tab].cursor.row = 0;
        APPROVALS_TAB.moved(console);
    }
    if (tab == TAB_TASKS && !console->tabs[tab].described)
        console->tabs[tab].cursor.row = MAX(tasks_foremost(console) - 1, 0);
    terminal_touch(console->terminal);
}

void console_tell(Console *console, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    document_clear(console->notice, false);
    document_add(console->notice, " ", style, text);
    terminal_touch(console->terminal);
}

void console_do(Console *console, Errand errand)
{
    errand.team = console->board ? console->board->view.team.spec.name : NULL;
    errands_add(console->errands, &errand);
}

Document *console_document(Console *console)
{
    if (console->current != TAB_MEMBERS)
        return console->tabs[console->current].document;
    return console->board->transcript ? transcript_document(console->board->transcript) : NULL;
}

static void keep_draft(Console *console, Draft draft, const char *text)
{
    g_free(console->drafts[draft]);
    console->drafts[draft] = g_strdup(text);
}

void console_ended(void *data, const Errand *errand, bool succeeded, const char *said)
{
    Console *console = data;
    console_tell(console, succeeded ? STYLE_GOOD : STYLE_BAD, "%s", said);
    if (succeeded || !errand->typed)
        return;
    if (errand->origin != DRAFT_LINE)
        keep_draft(console, (Draft)errand->origin, errand->typed);
    else if (input_is_blank(console->line))
        input_set(console->line, errand->typed);
    if (errand->origin == DRAFT_TASK_OPTIONS)
        keep_draft(console, DRAFT_SUBJECT, errand->input);
}

static void on_teams(void *data)
{
    Console *console = data;
    TEAMS_TAB.sift(console);
    if (console->current == TAB_TEAMS)
        lookouts_post(console);
    terminal_touch(console->terminal);
}

static void on_own_team(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    if (reply && !console->board)
        console_bind(console, reply);
}

/* A console that has no team takes the one that `lead` would now choose. */
static void on_team_made(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    const TeamsMade *made = reply;
    if (!made)
        return;
    catalog_refresh(console->teams);
    if (!console->board)
        client_send(console->client, OP_TEAM_GET, &(TeamGet){0}, on_own_team, console);
    client_send(console->client, OP_TEAM_AWAIT, &(TeamAwait){made->last}, on_team_made, console);
}

static gboolean on_connection(void *data)
{
    Console *console = data;
    console->was_connected = true;
    terminal_touch(console->terminal);
    return G_SOURCE_CONTINUE;
}

static void run(Console *console, const TeamView *team)
{
    console->errands = errands_new(console_ended, console);
    console->teams = catalog_new(console->client, OP_LIST_TEAMS, on_teams, console);
    console->line = input_new();
    console->answer = input_new();
    console->notice = document_new(false);
    for (TabId id = 0; id < TAB_COUNT; id++)
        tab_open(console, id);
    console_bind(console, team);
    client_send(console->client, OP_TEAM_AWAIT, &(TeamAwait){0}, on_team_made, console);
    guint connection = watch_connection(console->client, on_connection, console);

    terminal_run(console->terminal);

    g_source_remove(connection);
    lookouts_dismiss(console);
    g_clear_pointer(&console->board, board_free);
    g_clear_pointer(&console->help, document_free);
    prompt_close(console);
    for (TabId id = 0; id < TAB_COUNT; id++)
        tab_close(&console->tabs[id]);
    for (Draft draft = 0; draft < DRAFT_COUNT; draft++)
        g_free(console->drafts[draft]);
    document_free(console->notice);
    input_free(console->answer);
    input_free(console->line);
    catalog_free(console->teams);
}

bool console_run(Lead *lead, GError **error)
{
    TeamView team;
    g_autoptr(GError) cause = NULL;
    bool has_team = ask_team_get(lead, &(TeamGet){0}, &team, &cause);
    /* With no team here, or several, the user chooses on the screen. */
    if (!has_team && (lead->team.team || !ask_list_teams(lead, &(ListTeams){0}, NULL, NULL))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    Console console = {.lead = lead};
    if (!(console.terminal = terminal_open(&(TerminalUser){keys_press, frame_draw, &console}, error)))
        return false;
    console.client = watch_connect(lead->client, 0);
    client_choose_team(console.client, &lead->team);
    g_clear_pointer(&lead->client, client_free);
    run(&console, has_team ? &team : NULL);
    client_free(console.client);
    terminal_close(console.terminal);
    errands_finish(console.errands);
    return true;
}

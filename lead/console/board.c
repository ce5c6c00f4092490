/* Keeping what is known of one team up to date. */
#include "lead/console/state.h"
#include "lead/ops/task.h"
#include "schemas/codec/fields.h"

static void on_members(void *data)
{
    Console *console = data;
    MEMBERS_TAB.sift(console);
    terminal_touch(console->terminal);
}

static void on_approvals(void *data)
{
    Console *console = data;
    APPROVALS_TAB.sift(console);
    terminal_touch(console->terminal);
}

static void take_view(Console *console, Board *board, const TeamView *view)
{
    g_clear_pointer(&board->arena, arena_free);
    board->arena = arena_new();
    board->view = *view;
    record_detach(&TEAM_VIEW_TYPE, &board->view, board->arena);
    board->lacks_host = lead_lacks_host(console->lead, view);
    board->is_surveyed = false;
    ledger_refresh(board->tasks, view->team.counts.tasks);
    ledger_refresh(board->messages, view->team.messages);
}

static void on_changed(void *data, const Outlook *outlook, const GError *error)
{
    Console *console = data;
    Board *board = console->board;
    terminal_touch(console->terminal);
    if (error || console->current == TAB_TEAMS)
        catalog_refresh(console->teams);
    if (error) {
        board->is_gone = true;
        console_tell(console, STYLE_BAD, "Team %s: %s", board->view.team.spec.name, error->message);
        return;
    }
    const Team *was = &board->view.team, *team = &outlook->view.team;
    if (team->approvals > was->approvals && team->open_approvals)
        terminal_ring();
    if (team->approvals != was->approvals || team->open_approvals != was->open_approvals)
        catalog_refresh(board->approvals);
    /* Its feed ended when the team was archived. */
    if (was->state == TEAM_ARCHIVED && team->state != TEAM_ARCHIVED)
        console->tabs[TAB_MEMBERS].described = 0;
    catalog_refresh(board->members);
    take_view(console, board, &outlook->view);
}

Board *board_new(Console *console, const TeamView *team)
{
    Client *client = watch_connect(console->client, team->team.id);
    Board *board = g_new(Board, 1);
    *board = (Board){
        .client = client,
        .watch = watch_new(client, NULL, on_changed, console),
        .members = catalog_new(client, OP_LIST_MEMBERS, on_members, console),
        .approvals = catalog_new(client, OP_LIST_APPROVALS, on_approvals, console),
        .tasks = ledger_new(client, OP_LIST_TASKS, task_matches, console->terminal),
        .messages = ledger_new(client, OP_LIST_MESSAGES, message_matches, console->terminal),
    };
    take_view(console, board, team);
    catalog_refresh(board->approvals);
    return board;
}

void board_free(Board *board)
{
    g_clear_pointer(&board->transcript, transcript_free);
    ledger_free(board->messages);
    ledger_free(board->tasks);
    catalog_free(board->approvals);
    catalog_free(board->members);
    watch_free(board->watch);
    client_free(board->client);
    arena_free(board->arena);
    g_free(board);
}

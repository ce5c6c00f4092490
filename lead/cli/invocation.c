#include "lead/cli/invocation.h"

#include "lead/cli/question.h"
#include "lead/ops/wait.h"

static void on_note(void *data, const char *text)
{
    Invocation *cli = data;
    if (cli->progress)
        progress_note(cli->progress, text);
    else if (cli->console)
        *LIST_PUSH(cli->arena, &cli->held_notes) = arena_text(cli->arena, text);
    else
        screen_note("%s", text);
}

static void close_console(Invocation *cli)
{
    g_clear_pointer(&cli->console, fullscreen_end);
    lead_notes(cli->lead, cli->held_notes);
    cli->held_notes.len = 0;
}

static void show_progress(Invocation *cli)
{
    cli->progress = progress_new(cli->lead, cli->wait->team, !cli->wait->options->until.or_blocked,
                                 cli->wait->options->quiet);
}

static void on_console_left(void *data)
{
    Invocation *cli = data;
    close_console(cli);
    if (cli->wait->end->cause != WAIT_IN_PROGRESS)
        return;
    screen_note("the team goes on, and is still followed here; Ctrl-C %s",
                cli->wait->options->signals_stop_team ? "stops it" : "leaves it alone");
    show_progress(cli);
}

static void on_wait_began(void *data, const WaitState *wait)
{
    Invocation *cli = data;
    /* A merge that is approved at the prompt waits inside the first wait, whose progress is on the screen. */
    if (cli->wait)
        return;
    cli->wait = wait;
    if (wait->options->in_console && wait->team->team.state != TEAM_ARCHIVED)
        cli->console = fullscreen_console(cli->lead, wait->team->team.spec.name, on_console_left, cli);
    if (!cli->console)
        show_progress(cli);
}

static void on_wait_ended(void *data, const WaitState *wait)
{
    Invocation *cli = data;
    if (cli->wait != wait)
        return;
    close_console(cli);
    g_clear_pointer(&cli->progress, progress_free);
    cli->wait = NULL;
}

Frontend invocation_frontend(Invocation *cli)
{
    bool can_ask = question_is_possible();
    return (Frontend){on_note,
                      can_ask ? question_confirm : NULL,
                      can_ask ? question_ask : NULL,
                      on_wait_began,
                      on_wait_ended,
                      cli};
}

const char *invocation_word(const Invocation *cli, size_t index)
{
    return index < cli->arguments.words.len ? cli->arguments.words.items[index] : NULL;
}

bool print_list(Invocation *cli, Op op, const void *request, const RecordFormat *format, const char *if_empty,
                GError **error)
{
    g_autoptr(Listing) listing = listing_new(&cli->screen, format);
    g_autoptr(Pager) pager = lead_pager(cli->lead, op, request, error);
    for (const void *item; pager && (item = pager_next(pager));)
        listing_add(listing, item);
    if (!pager || !pager_check(pager, error))
        return false;
    listing_end(listing, if_empty);
    return true;
}

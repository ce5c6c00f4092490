/* The commands that take over the terminal. */
#include "lead/console/console.h"
#include "lead/cli/invocation.h"
#include "lead/console/member_screen.h"
#include "lead/console/terminal.h"

static bool require_terminal(const Invocation *cli, const char *instead, GError **error)
{
    return (terminal_is_present() && !cli->screen.json) ||
           fail(error, ERROR_INVALID, "`lead %s` needs a terminal, and prints no JSON; use `%s`",
                cli->command->name, instead);
}

static bool run_console(Invocation *cli, GError **error)
{
    return require_terminal(cli, lead_hint(cli->lead, "status"), error) && console_run(cli->lead, error);
}

static bool run_view(Invocation *cli, GError **error)
{
    const char *name = invocation_word(cli, 0);
    return require_terminal(cli, lead_hint(cli->lead, "logs %s --follow", name), error) &&
           member_screen_run(cli->lead, &cli->screen, name, error);
}

const Command CONSOLE_COMMANDS[] = {
    {
        .name = "console",
        .summary = "Watch and steer the team on a full screen",
        .details = "It shows the members, tasks, messages and approvals as they change; `?` lists the keys. "
                   "Quitting leaves the team running. On a terminal, `lead` alone opens it.",
        .example = "lead\nlead console --team docs",
        .run = run_console,
    },
    {
        .name = "view",
        .arguments = "NAME",
        .min_words = 1,
        .max_words = 1,
        .summary = "Watch a member's transcript, and write to it",
        .details =
            "Enter sends the line, Escape interrupts the member's turn, the arrows and page keys scroll, "
            "Ctrl+O shows prompts whole, and Ctrl+C leaves, which stops nothing. It ends by itself when the "
            "member has stopped or failed, or the team is archived.",
        .example = "lead view alice",
        .run = run_view,
    },
    {0},
};

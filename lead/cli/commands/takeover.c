/* `lead takeover` and `lead shell`, which open a terminal in a member's sandbox. */
#include "lead/ops/takeover.h"
#include "client/member_terminal.h"
#include "lead/cli/invocation.h"

static bool run_in_sandbox(Invocation *cli, GError **error)
{
    const char *command = cli->command->name;
    bool takes_over = g_str_equal(command, "takeover");
    TerminalRequest request = {takes_over, .argv = takes_over ? (TextList){0} : cli->arguments.rest};
    TeamView team;
    Member member;
    int status;
    if (cli->screen.json)
        return fail(error, ERROR_INVALID, "`lead %s` prints no JSON", command);
    if (!lead_find_local_member(cli->lead, invocation_word(cli, 0), command, &team, &member, error) ||
        !member_terminal_run(cli->lead->home, team.team.spec.name, member.spec.name, request, &status, error))
        return false;
    if (takes_over)
        screen_say(&cli->screen, "%s goes on by itself.", member.spec.name);
    cli->status = (ExitStatus)status;
    return true;
}

const Command TAKEOVER_COMMANDS[] = {
    {
        .name = "takeover",
        .arguments = "NAME",
        .summary = "Pause a member, and talk to its agent yourself",
        .details =
            "The agent's own interface opens on the member's conversation, in the member's sandbox. The "
            "member keeps its task, and goes on when you exit. For a member on another host, the "
            "command says what to run there.",
        .example = "lead takeover backend",
        .run = run_in_sandbox,
    },
    {
        .name = "shell",
        .arguments = "NAME [-- ARGV...]",
        .summary = "Open a shell in a member's sandbox",
        .details =
            "The shell, or the program ARGV, has the member's files, variables and network. The member "
            "keeps working meanwhile. The exit status is that of the shell or program.",
        .example = "lead shell backend\nlead shell backend -- make test",
        .run = run_in_sandbox,
    },
    {0},
};

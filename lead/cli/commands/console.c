/* The commands that take over the terminal. */
#include "lead/console/console.h"
#include "client/step.h"
#include "lead/cli/dispatch.h"
#include "lead/cli/flags.h"
#include "lead/console/actions.h"
#include "lead/console/member_screen.h"
#include "lead/console/terminal.h"
#include "lead/core/child_call.h"

static bool require_terminal(const Invocation *cli, const char *alternative, GError **error)
{
    return (terminal_is_present() && !cli->screen.json) ||
           fail(error, ERROR_INVALID, "`lead %s` needs a terminal, and prints no JSON; use `%s`",
                cli->command->name, alternative);
}

/*
 * Runs one action in the console's child process. The answer's result is the text that the action wrote for
 * the user.
 */
static bool serve_action(Invocation *cli, GError **error)
{
    ActionJob job = {0};
    g_autofree char *text = NULL;
    size_t size;
    if (!step_read_job(&ACTION_JOB_TYPE, &job, cli->arena, error))
        return false;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return fail_errno(error, ERROR_FAILED, "cannot run the action");
    Screen answer_screen = cli->screen;
    cli->screen = screen_open(out, false);
    if (job.team)
        lead_pin_team(cli->lead, job.team);
    bool is_command = job.command.len > 0;
    *LIST_PUSH(cli->arena, &job.command) = NULL;
    g_autoptr(GError) cause = NULL;
    bool succeeded = is_command ? dispatch_line(cli, (char **)job.command.items, &cause)
                                : action_perform(cli->lead, &job, &cli->screen, &cause);
    (void)fclose(out);
    cli->screen = answer_screen;
    g_autofree char *outcome = g_utf8_make_valid(g_strchomp(text), -1);
    screen_line(&answer_screen, child_call_answer(succeeded ? json_string(outcome) : NULL, cause));
    return true;
}

static bool run_console(Invocation *cli, GError **error)
{
    if (flag_is_set(cli, "one-call"))
        return serve_action(cli, error);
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
        .groups = {OPTIONS({"one-call", NULL, "Carry out one action; the console itself uses this", 0})},
        .run = run_console,
    },
    {
        .name = "view",
        .arguments = "NAME",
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

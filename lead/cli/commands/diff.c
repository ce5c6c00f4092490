/* Showing what a team has changed. */
#include "lead/ops/diff.h"
#include "lead/cli/flags.h"
#include "lead/cli/terminal_pager.h"
#include "lead/ops/team.h"
#include "lead/render/diff.h"

/*
 * As in git, a path is relative to the working directory, unless it begins with pathspec magic such as `:!`.
 */
static bool read_paths(Invocation *cli, const TeamView *team, TextList *paths, GError **error)
{
    LIST_EACH (typed_path, cli->arguments.rest) {
        const char *path =
            **typed_path == ':' ? *typed_path : lead_path_from_top(cli->lead, team, *typed_path);
        if (!path)
            return fail(error, ERROR_INVALID, "%s is outside the team's project", *typed_path);
        *LIST_PUSH(cli->arena, paths) = *path ? path : ".";
    }
    return true;
}

static bool run_diff(Invocation *cli, GError **error)
{
    DiffTool request = {.options.stat = flag_is_set(cli, "stat"), .member = invocation_word(cli, 0)};
    TeamView team;
    Diff diff;
    if (!flag_field(cli, "task", &DIFF_TOOL_TYPE, "task", &request, error) ||
        !lead_get_team(cli->lead, &team, error) || !read_paths(cli, &team, &request.options.paths, error) ||
        !lead_diff(cli->lead, &request, &diff, error))
        return false;
    if (cli->screen.json) {
        screen_document(&cli->screen, json_encode(&DIFF_TYPE, &diff));
        return true;
    }
    TerminalPager pager = terminal_pager_open(&cli->screen, cli->arena);
    diff_print(&pager.screen, &diff, request.options.stat, cli->arena);
    terminal_pager_close(&pager);
    return true;
}

const Command DIFF_COMMANDS[] = {
    {
        .name = "diff",
        .arguments = "[MEMBER] [-- PATH...]",
        .summary = "Show the team's changes to the code, or a member's work so far",
        .details =
            "Without MEMBER, it shows the team's result, or the completed work if that is not merged yet. "
            "Each PATH is a file, folder or glob, from the working directory. On a terminal, the "
            "output goes to the pager that git uses.",
        .example = "lead diff\nlead diff backend --stat\nlead diff --task 3 -- src",
        .groups = {OPTIONS({"task", "ID", "Show what this task has changed", 0},
                           {"stat", NULL, "List the files, with counts of their changed lines", 0})},
        .run = run_diff,
    },
    {0},
};

/* Starting the tour, which is a script of ordinary `lead` commands. */
#include <unistd.h>

#include "base/paths.h"
#include "lead/cli/flags.h"
#include "lead/panes/fullscreen_child.h"

static bool run_tour(Invocation *cli, GError **error)
{
    bool in_browser = flag_is_set(cli, "web"), answers_itself = flag_is_set(cli, "yes");
    if (cli->screen.json || cli->lead->typed_team)
        return fail(error, ERROR_INVALID, "the tour takes neither --json nor --team");
    if (in_browser && answers_itself)
        return fail(error, ERROR_INVALID, "give either --web or --yes");
    const char *mode = in_browser ? "web" : answers_itself || !fullscreen_is_possible() ? "auto" : "console";
    g_autofree char *script = data_path("examples/tour/tour.sh"), *program = program_path("lead");
    execl("/bin/sh", "sh", script, program, mode, NULL);
    return fail_errno(error, ERROR_FAILED, "cannot run %s", script);
}

const Command TOUR_COMMANDS[] = {
    {
        .name = "tour",
        .summary = "Lead a scripted squad for two minutes, with no API key",
        .details = "You approve a plan, answer a question, see a review and merge the result. The agents are "
                   "scripts, and work on a scratch repository that is removed afterwards. Your own teams "
                   "and settings are not used. Without a terminal, the tour answers for you.",
        .example = "lead tour\nlead tour --web",
        .groups = {OPTIONS({"web", NULL, "Take the tour in a browser, and not in the console", 0},
                           {"yes", NULL, "Let the tour answer for you, and show each command", 0})},
        .run = run_tour,
    },
    {0},
};

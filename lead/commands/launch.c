/* From a sentence to a team. */
#include "lead/commands/run.h"
#include "lead/launch/classify.h"
#include "lead/launch/tailor.h"
#include "lead/plans/plans.h"
#include "lead/preferences.h"

static bool run_launch(Invocation *lead, GError **error)
{
    Venture venture;
    return venture_open(lead, invocation_word(lead, 0), &venture, error) &&
           classify_venture(lead, &venture, error) && plans_apply(lead, &venture, error) &&
           tailor_venture(lead, &venture, error) && venture_compile(lead, &venture, error) &&
           venture_start(lead, &venture, error);
}

const Command LAUNCH_COMMANDS[] = {
    {
        .name = "launch",
        .arguments = "GOAL [-- ARGV...]",
        .max_words = 1,
        .takes_argv = true,
        .summary = "Choose a team for a goal, and run it",
        .details =
            "The goal's words choose the blueprint, unless --type does. The files that it names, or "
            "--paths, decide the team's size and who needs an approved plan. The proposal and --dry-run "
            "give the reason for each choice. The rest is as for `lead run`.",
        .example = "lead launch 'Fix the retry loop in src/client.py'\n"
                   "lead launch 'Compare the two caches' --dry-run\n"
                   "lead launch 'Add rate limiting' --type implementation --paths src/api",
        .groups = {&RUN_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .run = run_launch,
    },
    {0},
};

/* From a sentence to a team. */
#include "lead/cli/commands/run.h"
#include "lead/cli/preferences.h"
#include "lead/compose/choose/classify.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/plans/plans.h"

static bool run_launch(Invocation *lead, GError **error)
{
    RunDraft draft;
    return run_draft_open(lead, invocation_word(lead, 0), &draft, error) &&
           classify_goal(lead, &draft, error) && plans_apply(lead, &draft, error) &&
           fit_team(lead, &draft, error) && run_draft_compile(lead, &draft, error) &&
           run_draft_start(lead, &draft, error);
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

/* Running a blueprint from its proposal to its report. */
#include "lead/cli/commands/run.h"

#include "lead/cli/preferences.h"
#include "lead/compose/choose/fit_team.h"
#include "lead/compose/run_draft.h"
#include "lead/plans/plans.h"

const OptionGroup RUN_OPTIONS = {
    .options =
        (const Option[]){
            {"aa-ma", "[TASK]", "Work on the active milestone of this AA-MA task, or of the only one", 0},
            {"manual", NULL, "Refused: it is for `lead spawn`", 0},
            {0},
        },
    .record = &RUN_SETTINGS_TYPE,
};

static bool run_run(Invocation *lead, GError **error)
{
    RunDraft draft;
    return run_draft_open(lead, invocation_word(lead, 1), &draft, error) &&
           run_draft_choose(lead, invocation_word(lead, 0), &draft, error) &&
           plans_apply(lead, &draft, error) && fit_team(lead, &draft, error) &&
           run_draft_compile(lead, &draft, error) && run_draft_start(lead, &draft, error);
}

const Command RUN_COMMANDS[] = {
    {
        .name = "run",
        .arguments = "BLUEPRINT [GOAL] [-- ARGV...]",
        .min_words = 1,
        .max_words = 2,
        .takes_argv = true,
        .summary = "Run a blueprint to its end, and report",
        .details =
            "BLUEPRINT is a name from `lead blueprint list`, or a YAML file. A team with agents is proposed "
            "first. Ctrl-C stops the run in order, and a second cancels it; it goes on if lead is killed or "
            "the terminal is lost. --team names the new team.",
        .example = "lead run audit --var urls=https://example.com/health\n"
                   "lead run audit --hosts all --config servers.yaml --quiet\n"
                   "lead run implement --plan-file plan.md --sub-plan sp3\n"
                   "lead run release.yaml 'Version 2' --yes --agent command -- ./my-agent",
        .groups = {&RUN_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .run = run_run,
    },
    {0},
};

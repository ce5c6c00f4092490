/* A blueprint has commands, so a model's run is made with the person's key, once run_limits has passed it. */
#include "lead/mcp/run_tool.h"

#include "lead/mcp/model_key.h"
#include "lead/mcp/run_limits.h"
#include "lead/ops/team.h"
#include "lead/plans/plans.h"
#include "schemas/codec/json.h"

/* The tool's arguments win over the settings and the blueprint, as flags do. */
static void take_arguments(const RunBlueprintTool *given, RunDraft *draft)
{
    Settings *flags = &draft->preferences.flags, *all = &draft->preferences.all;
    draft->input.goal = given->goal;
    flags->run.var = given->vars;
    /* Not in `all`, where it would get the arguments that the user gave to another agent. */
    flags->member.agent = given->agent;
    if (given->model)
        all->member.model = flags->member.model = given->model;
    if (given->hosts.len)
        all->member.hosts = flags->member.hosts = given->hosts;
    if (given->base)
        all->team.base = flags->team.base = given->base;
    if (given->max_workers)
        all->team.max_workers = flags->team.max_workers = given->max_workers;
    all->run.dry_run = !given->confirm;
}

/* Each prompt repeats its member's briefing, and a probe's command is a whole script. */
static json_t *describe(Lead *person, RunDraft *draft)
{
    DryRun preview = run_draft_preview(person, draft);
    LIST_EACH (task, preview.tasks) {
        task->prompt = NULL;
        task->spec.command = task->spec.probe ? NULL : task->spec.command;
    }
    json_t *proposal = json_encode(&DRY_RUN_TYPE, &preview);
    json_object_set_new(
        proposal, "next",
        json_string("Nothing has started. Show this to the user; call again with `confirm` to start it."));
    return proposal;
}

json_t *run_tool_serve(Lead *lead, const void *arguments, GError **error)
{
    const RunBlueprintTool *given = arguments;
    g_auto(Person) person = person_begin(lead);
    lead_choose_team(&person, &(TeamChoice){.team = given->name ? given->name : lead->team.team});
    RunDraft draft;
    if (!run_draft_open(&person, NULL, NULL, &draft, error) ||
        (lead->is_model && !run_limits_check_name(given->blueprint, &draft, lead->arena, error)) ||
        !run_draft_choose(&person, given->blueprint, &draft, error) ||
        (lead->is_model && !run_limits_check(given, &draft, lead->arena, error)))
        return NULL;
    take_arguments(given, &draft);
    if (!plans_compile_run(&person, &draft, error))
        return NULL;
    if (!given->confirm)
        return describe(&person, &draft);
    lead_notes(lead, draft.reasons);
    TeamView team;
    /* The team may exist although its host did not start. */
    bool started = run_draft_check(&person, &draft, error) &&
                   lead_open_team(&person, &draft.request, false, &team, error);
    if (!person.team.team_id || (lead->is_model && !model_key_entrust(&person, started ? error : NULL)))
        return NULL;
    lead_pin_team(lead, person.team.team_id);
    return started && lead_get_team(lead, &team, error) ? json_encode(&TEAM_VIEW_TYPE, &team) : NULL;
}

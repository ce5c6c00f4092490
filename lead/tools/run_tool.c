/* A blueprint has commands, so a model's run is made with the person's key, once run_limits has passed it. */
#include "lead/tools/run_tool.h"

#include "lead/launch/tailor.h"
#include "lead/plans/plans.h"
#include "lead/tools/model_key.h"
#include "lead/tools/run_limits.h"
#include "schemas/codec/json.h"

/* As their flags would. */
static void take_arguments(const RunBlueprintTool *given, Venture *venture)
{
    Settings *flags = &venture->preferences.flags, *all = &venture->preferences.all;
    venture->commission.goal = given->goal;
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
static json_t *describe(Invocation *person, Venture *venture)
{
    DryRun preview = venture_preview(person, venture);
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

static bool start(Invocation *person, Venture *venture, GError **error)
{
    RunSettings *run = &venture->preferences.all.run;
    LIST_EACH (reason, venture->reasons)
        screen_note("%s", *reason);
    run->yes = run->detach = run->quiet = true;
    run->display = DISPLAY_IN_PROCESS;
    return venture_start(person, venture, error);
}

json_t *run_tool_serve(Invocation *lead, const void *arguments, GError **error)
{
    const RunBlueprintTool *given = arguments;
    g_auto(Person) person = person_begin(lead);
    invocation_choose_team(&person, &(TeamChoice){.team = given->name ? given->name : lead->team.team});
    Venture venture;
    if (!venture_open(&person, NULL, &venture, error) ||
        (lead->is_model && !run_limits_check_name(given->blueprint, &venture, lead->arena, error)) ||
        !venture_choose(&person, given->blueprint, &venture, error) ||
        (lead->is_model && !run_limits_check(given, &venture, lead->arena, error)))
        return NULL;
    take_arguments(given, &venture);
    if (!plans_apply(&person, &venture, error) || !tailor_venture(&person, &venture, error) ||
        !venture_compile(&person, &venture, error))
        return NULL;
    if (!given->confirm)
        return describe(&person, &venture);
    /* The team may exist although its host did not start. */
    bool started = start(&person, &venture, error);
    if (!person.team.team_id || (lead->is_model && !model_key_entrust(&person, started ? error : NULL)))
        return NULL;
    invocation_pin_team(lead, person.team.team_id);
    TeamView team;
    return started && invocation_team(lead, &team, error) ? json_encode(&TEAM_VIEW_TYPE, &team) : NULL;
}

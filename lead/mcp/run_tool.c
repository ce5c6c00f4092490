/*
 * The RunBlueprint tool. A model's own key may not add commands, and a blueprint can have them, so the run is
 * created with the user's key. The model's arguments are therefore checked first.
 */
#include "lead/mcp/run_tool.h"

#include "base/text.h"
#include "client/agents.h"
#include "lead/compose/project/changes.h"
#include "lead/compose/run_draft.h"
#include "lead/mcp/model_key.h"
#include "lead/ops/team.h"
#include "lead/plans/plans.h"
#include "schemas/codec/json.h"

#define GOAL "goal"

/*
 * A model may name only a blueprint from the catalogue, and no file. This is checked before the blueprint is
 * read.
 */
static bool check_blueprint_name(const char *blueprint, const RunDraft *draft, Arena *arena, GError **error)
{
    BlueprintEntry entry;
    return catalog_find(blueprint, draft->trust.repository, &entry, arena, error) &&
           (entry.source != ORIGIN_FILE || fail(error, ERROR_FORBIDDEN,
                                                "only the user may run a blueprint from a file, with `lead "
                                                "run`; name a built-in one, or one of theirs"));
}

static void add_text(TextList *list, const char *text, Arena *arena)
{
    if (!text_is_empty(text))
        *LIST_PUSH(arena, list) = text;
}

static void add_texts(TextList *list, TextList texts, Arena *arena)
{
    LIST_EACH (text, texts)
        add_text(list, *text, arena);
}

/* The texts of a blueprint that say what is run, and where. */
static TextList blueprint_commands(const Blueprint *blueprint, Arena *arena)
{
    TextList texts = {0};
    LIST_EACH (task, blueprint->tasks) {
        add_text(&texts, task->terms.command, arena);
        add_text(&texts, task->probe, arena);
        add_text(&texts, task->follow_up ? task->follow_up->command : NULL, arena);
        if (task->for_each && (task->terms.command || task->probe || task->follow_up))
            add_text(&texts, arena_printf(arena, "$%s", task->for_each), arena);
    }
    LIST_EACH (member, blueprint->members) {
        add_text(&texts, member->dir, arena);
        add_texts(&texts, member->settings.argv, arena);
    }
    LIST_EACH (hooks, blueprint->hooks)
        add_texts(&texts, hooks->value, arena);
    add_texts(&texts, blueprint->gates, arena);
    add_text(&texts, blueprint->setup, arena);
    return texts;
}

static void add_user_commands(TextList *texts, const Settings *settings, Arena *arena)
{
    LIST_EACH (hooks, settings->team.hook)
        add_texts(texts, hooks->value, arena);
    LIST_EACH (check, settings->run.check)
        add_text(texts, check->value, arena);
    LIST_EACH (change, settings->run.member)
        add_text(texts, change->value, arena);
    add_texts(texts, settings->team.gate, arena);
    add_text(texts, settings->team.setup, arena);
}

/* A text can use a var as $name, ${name} or {{name}}. */
static bool any_text_uses_var(TextList texts, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1),
                    *pattern = g_strdup_printf("(\\$\\{?|\\{\\{\\s*)%s\\b", escaped);
    LIST_EACH (text, texts)
        if (g_regex_match_simple(pattern, *text, 0, 0))
            return true;
    return false;
}

/* Every var is also in the agents' environment, so one that no prompt uses is meant for a program. */
static bool is_used_by_prompts(const Blueprint *blueprint, const char *name, Arena *arena)
{
    TextList prompts = {0};
    LIST_EACH (task, blueprint->tasks) {
        if (g_strcmp0(task->for_each, name) == 0)
            return true;
        add_text(&prompts, task->prompt, arena);
    }
    LIST_EACH (member, blueprint->members)
        add_text(&prompts, member->settings.prompt, arena);
    return any_text_uses_var(prompts, name);
}

static bool refuse_argument(const RunBlueprintTool *given, const char *what, const char *why, GError **error)
{
    return fail(error, ERROR_FORBIDDEN,
                "only the user may set `%.80s` for %s, as %s; they can run it with `lead run`, or put that "
                "in their settings",
                what, given->blueprint, why);
}

static bool check_goal(const RunBlueprintTool *given, const Blueprint *blueprint, TextList commands,
                       GError **error)
{
    if (text_is_empty(given->goal))
        return true;
    if (blueprint->reviews_changes && changes_need_fetch(given->goal))
        return fail(error, ERROR_FORBIDDEN,
                    "only the user may have a pull request fetched, with `lead run`; name a range of commits "
                    "that are here");
    return !any_text_uses_var(commands, GOAL) || refuse_argument(given, GOAL, "a command reads it", error);
}

static bool has_member_with_argv(const Blueprint *blueprint)
{
    LIST_EACH (member, blueprint->members)
        if (member->settings.argv.len)
            return true;
    return false;
}

/*
 * Refuses any argument by which a model could influence a command, a probe or a fetch of the chosen
 * blueprint.
 */
static bool check_model_arguments(const RunBlueprintTool *given, const RunDraft *draft, Arena *arena,
                                  GError **error)
{
    const Blueprint *blueprint = draft->input.blueprint;
    TextList commands = blueprint_commands(blueprint, arena);
    /*
     * All vars are refused, even those that no command names, because a command may call a script that reads
     * them.
     */
    const char *steering_argument = given->vars.len    ? "vars"
                                    : given->hosts.len ? "hosts"
                                    : given->base      ? "base"
                                                       : NULL;
    if (commands.len && steering_argument)
        return refuse_argument(given, steering_argument, "that would steer its commands", error);
    if (given->agent && (!agent_program(given->agent) || has_member_with_argv(blueprint)))
        return refuse_argument(given, "agent", "that would change which program runs", error);
    add_user_commands(&commands, &draft->preferences.all, arena);
    LIST_EACH (var, given->vars) {
        if (g_str_equal(var->name, GOAL))
            return fail(error, ERROR_INVALID, "pass the goal as `goal`, and not in `vars`");
        if (!is_used_by_prompts(blueprint, var->name, arena) || any_text_uses_var(commands, var->name))
            return refuse_argument(given, var->name, "it is not a var that only prompts use", error);
    }
    return check_goal(given, blueprint, commands, error);
}

/* The tool's arguments win over the settings and the blueprint, as flags do. */
static void apply_arguments(const RunBlueprintTool *given, RunDraft *draft)
{
    Settings *flags = &draft->preferences.flags, *all = &draft->preferences.all;
    draft->input.goal = given->goal;
    flags->run.var = given->vars;
    /* The agent is not set in `all`, where it would get the arguments that the user gave to another agent. */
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

/*
 * Prompts and probes are left out, because each prompt repeats a briefing and each probe is a whole script.
 */
static json_t *describe_proposal(Lead *person, RunDraft *draft)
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
        (lead->is_model && !check_blueprint_name(given->blueprint, &draft, lead->arena, error)) ||
        !run_draft_choose(&person, given->blueprint, &draft, error) ||
        (lead->is_model && !check_model_arguments(given, &draft, lead->arena, error)))
        return NULL;
    apply_arguments(given, &draft);
    if (!plans_compile_run(&person, &draft, error))
        return NULL;
    if (!given->confirm)
        return describe_proposal(&person, &draft);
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

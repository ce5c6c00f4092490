#include "lead/mcp/run_limits.h"

#include <string.h>

#include "base/text.h"
#include "client/agents.h"
#include "lead/compose/project/changes.h"
#include "schemas/names.h"

#define GOAL "goal"

bool run_limits_check_name(const char *blueprint, const RunDraft *draft, Arena *arena, GError **error)
{
    BlueprintEntry entry;
    return catalog_find(blueprint, draft->trust.repository, &entry, arena, error) &&
           (entry.source != ORIGIN_FILE || fail(error, ERROR_FORBIDDEN,
                                                "only the user may run a blueprint from a file, with `lead "
                                                "run`; name a built-in one, or one of theirs"));
}

static void add(TextList *list, const char *text, Arena *arena)
{
    if (!text_is_empty(text))
        *LIST_PUSH(arena, list) = text;
}

static void add_all(TextList *list, TextList texts, Arena *arena)
{
    LIST_EACH (text, texts)
        add(list, *text, arena);
}

/* The texts of a blueprint that say what is run, and where. */
static TextList own_commands(const Blueprint *blueprint, Arena *arena)
{
    TextList texts = {0};
    LIST_EACH (task, blueprint->tasks) {
        add(&texts, task->terms.command, arena);
        add(&texts, task->probe, arena);
        add(&texts, task->follow_up ? task->follow_up->command : NULL, arena);
        if (task->for_each && (task->terms.command || task->probe || task->follow_up))
            add(&texts, arena_printf(arena, "$%s", task->for_each), arena);
    }
    LIST_EACH (member, blueprint->members) {
        add(&texts, member->dir, arena);
        add_all(&texts, member->settings.argv, arena);
    }
    LIST_EACH (hooks, blueprint->hooks)
        add_all(&texts, hooks->value, arena);
    add_all(&texts, blueprint->gates, arena);
    add(&texts, blueprint->setup, arena);
    return texts;
}

static void add_users_commands(TextList *texts, const Settings *settings, Arena *arena)
{
    LIST_EACH (hooks, settings->team.hook)
        add_all(texts, hooks->value, arena);
    LIST_EACH (check, settings->run.check)
        add(texts, check->value, arena);
    LIST_EACH (change, settings->run.member)
        add(texts, change->value, arena);
    add_all(texts, settings->team.gate, arena);
    add(texts, settings->team.setup, arena);
}

/* As $name, ${name} or {{name}}. */
static bool any_reads(TextList texts, const char *name)
{
    g_autofree char *literal = g_regex_escape_string(name, -1),
                    *pattern = g_strdup_printf("(\\$\\{?|\\{\\{\\s*)%s\\b", literal);
    LIST_EACH (text, texts)
        if (g_regex_match_simple(pattern, *text, 0, 0))
            return true;
    return false;
}

/* Every var is also in the agents' environment, so one that no prompt uses is meant for a program. */
static bool is_for_prompts(const Blueprint *blueprint, const char *name, Arena *arena)
{
    TextList prompts = {0};
    LIST_EACH (task, blueprint->tasks) {
        if (g_strcmp0(task->for_each, name) == 0)
            return true;
        add(&prompts, task->prompt, arena);
    }
    LIST_EACH (member, blueprint->members)
        add(&prompts, member->settings.prompt, arena);
    return any_reads(prompts, name);
}

static bool refuse(const RunBlueprintTool *given, const char *what, const char *why, GError **error)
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
    return !any_reads(commands, GOAL) || refuse(given, GOAL, "a command reads it", error);
}

static bool has_programs(const Blueprint *blueprint)
{
    LIST_EACH (member, blueprint->members)
        if (member->settings.argv.len)
            return true;
    return false;
}

bool run_limits_check(const RunBlueprintTool *given, const RunDraft *draft, Arena *arena, GError **error)
{
    const Blueprint *blueprint = draft->input.blueprint;
    TextList commands = own_commands(blueprint, arena);
    /* A command can read any var, and call a script that does. */
    const char *steering = given->vars.len    ? "vars"
                           : given->hosts.len ? "hosts"
                           : given->base      ? "base"
                                              : NULL;
    if (commands.len && steering)
        return refuse(given, steering, "that would steer its commands", error);
    if (given->agent && (!agent_program(given->agent) || has_programs(blueprint)))
        return refuse(given, "agent", "that would change which program runs", error);
    add_users_commands(&commands, &draft->preferences.all, arena);
    LIST_EACH (var, given->vars) {
        if (g_str_equal(var->name, GOAL))
            return fail(error, ERROR_INVALID, "pass the goal as `goal`, and not in `vars`");
        if (!is_for_prompts(blueprint, var->name, arena) || any_reads(commands, var->name))
            return refuse(given, var->name, "it is not a var that only prompts use", error);
    }
    return check_goal(given, blueprint, commands, error);
}

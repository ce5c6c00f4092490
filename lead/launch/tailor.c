#include "lead/launch/tailor.h"

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"
#include "lead/flags.h"
#include "lead/launch/fitting.h"
#include "lead/plans/plans.h"

enum {
    BRIEFED_PATHS = 200,
    SHOWN_PATHS = 3,
};

static TextList typed_paths(const Invocation *lead, const Venture *venture)
{
    TextList paths = {0};
    LIST_EACH (path, venture->preferences.all.run.paths)
        flag_split(*path, &paths, lead->arena);
    return paths;
}

/* A user's own blueprint is changed only by --paths, and a plan's members only by `launch`. */
static bool survey(Fitting *fitting, GError **error)
{
    Invocation *lead = fitting->lead;
    const Venture *venture = fitting->venture;
    bool has_plan = plans_are_asked_for(venture);
    fitting->is_from_goal = !venture->preferences.all.run.paths.len;
    bool reads_goal = !has_plan && (venture->is_classified || venture->file.entry.source == ORIGIN_BUILTIN);
    TextList words = !fitting->is_from_goal ? typed_paths(lead, venture)
                     : reads_goal           ? goal_file_words(venture->commission.goal, lead->arena)
                                            : (TextList){0};
    if (words.len > LIMIT_REQUEST_PATHS && !fitting->is_from_goal)
        return fail(error, ERROR_LIMIT, "--paths: these are over the limit of %d; name their folders",
                    (int)LIMIT_REQUEST_PATHS);
    if (!words.len && !(has_plan && venture->is_classified))
        return true;
    fitting->lore = lore_load(lead->arena, error);
    if (!fitting->lore)
        return false;
    fitting->tree = tree_survey(lead->directory, lead->arena);
    if (fitting->is_from_goal) {
        words.len = MIN(words.len, LIMIT_REQUEST_PATHS);
        fitting->scope = scope_of_words(&fitting->tree, fitting->lore, words);
    } else if (!scope_of_typed(&fitting->tree, words, &fitting->scope, error)) {
        g_prefix_error(error, "--paths: ");
        return false;
    }
    return true;
}

static char *list_paths(TextList paths, size_t most, const char *separator)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(paths.len, most); i++) {
        g_autofree char *path = text_for_line(paths.items[i]);
        g_string_append_printf(list, "%s%s", i ? separator : "", path);
    }
    if (paths.len > most)
        g_string_append_printf(list, "%sand %zu more", separator, paths.len - most);
    return g_string_free(list, FALSE);
}

void tailor_brief(Venture *venture, const char *template, Arena *arena)
{
    const Preferences *preferences = &venture->preferences;
    /* A member with a briefing of its own no longer gets that of the settings. */
    const char *usual = preferences->flags.member.prompt ? NULL : preferences->all.member.prompt;
    g_autofree char *usual_escaped = usual ? template_escape(usual) : NULL;
    LIST_EACH (member, venture->file.blueprint.members) {
        const char *own = member->settings.prompt ? member->settings.prompt : usual_escaped;
        if (!agent_is_shell(member->settings.agent))
            member->settings.prompt =
                arena_printf(arena, "%s%s%s", own ? own : "", own ? "\n\n" : "", template);
    }
}

/* The paths are no locks: members that share them must still run side by side. */
static bool brief(const Fitting *fitting, GError **error)
{
    Arena *arena = fitting->lead->arena;
    if (fitting->is_from_goal || !fitting->scope.paths.len)
        return true;
    g_autofree char *list = list_paths(fitting->scope.paths, BRIEFED_PATHS, "\n- ");
    const char *words = builtin_wording(
        "launch", "scope", (const char *const[]){"paths", arena_printf(arena, "- %s", list), NULL}, arena,
        error);
    if (!words)
        return false;
    g_autofree char *escaped = g_strchomp(template_escape(words));
    tailor_brief(fitting->venture, escaped, arena);
    return true;
}

static bool has_agents(const Blueprint *blueprint)
{
    LIST_EACH (member, blueprint->members)
        if (!agent_is_shell(member->settings.agent) && !member->on_request)
            return true;
    return false;
}

static void explain_models(Invocation *lead, Venture *venture)
{
    const Settings *flags = &venture->preferences.flags;
    const char *model = venture->preferences.all.member.model;
    if (!text_is_empty(flags->member.model))
        venture_explain(lead, venture, "Members use %s: %s says so. A task's own model wins over that.",
                        flags->member.model, flags->models.force_haiku ? "--force-haiku" : "--model");
    else if (!text_is_empty(model))
        venture_explain(lead, venture, "Members with no model of their own use %s: the settings say so.",
                        model);
    else if (venture->is_classified && !plans_are_asked_for(venture))
        venture_explain(lead, venture, "Each member's model is its role's tier; --model sets one for all.");
}

static bool fit(Fitting *fitting, bool (*size)(const Fitting *fitting, GError **error), GError **error)
{
    Invocation *lead = fitting->lead;
    Venture *venture = fitting->venture;
    if (!survey(fitting, error) || (size && !size(fitting, error)))
        return false;
    venture->scope = fitting->scope.paths;
    if (!has_agents(&venture->file.blueprint))
        return true;
    if (fitting->scope.fresh.len)
        venture_explain(lead, venture, "Taken as new, since nothing is there yet: %s.",
                        arena_take(lead->arena, list_paths(fitting->scope.fresh, SHOWN_PATHS, ", ")));
    if (venture->preferences.all.member.plan)
        venture_explain(lead, venture, "Every member that writes needs an approved plan: %s says so.",
                        venture->preferences.flags.member.plan ? "--plan" : "the setting `plan`");
    else if (fitting->lore)
        caution_apply(fitting);
    explain_models(lead, venture);
    return brief(fitting, error);
}

static bool tailor(Invocation *lead, Venture *venture, bool (*size)(const Fitting *fitting, GError **error),
                   GError **error)
{
    Fitting fitting = {.lead = lead, .venture = venture};
    bool fitted = fit(&fitting, size, error);
    g_clear_pointer(&fitting.lore, lore_free);
    return fitted;
}

bool tailor_venture(Invocation *lead, Venture *venture, GError **error)
{
    venture->untailored_reasons = venture->reasons.len;
    return tailor(lead, venture, sizing_apply, error);
}

bool tailor_whole(Invocation *lead, Venture *venture, GError **error)
{
    return tailor(lead, venture, NULL, error);
}

bool tailor_to_solo(Invocation *lead, Venture *venture, GError **error)
{
    venture->reasons.len = venture->untailored_reasons;
    return tailor(lead, venture, sizing_take_solo, error);
}

#include "lead/compose/choose/fit_team.h"

#include "base/template.h"
#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/compose/choose/team_fit.h"

enum {
    MAX_BRIEFED_PATHS = 200,
    MAX_SHOWN_PATHS = 3,
};

static TextList typed_paths(const Lead *lead, const RunDraft *draft)
{
    TextList paths = {0};
    LIST_EACH (path, draft->preferences.all.run.paths)
        user_split(*path, &paths, lead->arena);
    return paths;
}

/* A user's own blueprint is changed only by --paths, and a plan's members only by `launch`. */
static bool find_scope(TeamFit *team_fit, GError **error)
{
    Lead *lead = team_fit->lead;
    const RunDraft *draft = team_fit->draft;
    bool has_plan = run_draft_has_plan(draft);
    team_fit->is_from_goal = !draft->preferences.all.run.paths.len;
    bool reads_goal = !has_plan && (draft->is_classified || draft->file.entry.source == ORIGIN_BUILTIN);
    const char *goal = draft->gist ? draft->gist : draft->input.goal;
    TextList words = !team_fit->is_from_goal ? typed_paths(lead, draft)
                     : reads_goal            ? goal_file_words(goal, lead->arena)
                                             : (TextList){0};
    if (words.len > LIMIT_REQUEST_PATHS && !team_fit->is_from_goal)
        return fail(error, ERROR_LIMIT, "--paths: these are over the limit of %d; name their folders",
                    (int)LIMIT_REQUEST_PATHS);
    if (!words.len && !(has_plan && draft->is_classified))
        return true;
    team_fit->kinds = file_kinds_load(lead->arena, error);
    if (!team_fit->kinds)
        return false;
    team_fit->tree = tree_read(lead->directory, lead->arena);
    if (team_fit->is_from_goal) {
        words.len = MIN(words.len, LIMIT_REQUEST_PATHS);
        team_fit->scope = scope_of_words(&team_fit->tree, team_fit->kinds, words);
    } else if (!scope_of_typed(&team_fit->tree, words, &team_fit->scope, error)) {
        g_prefix_error(error, "--paths: ");
        return false;
    }
    return true;
}

static char *list_paths(TextList paths, size_t limit, const char *separator)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(paths.len, limit); i++) {
        g_autofree char *path = text_for_line(paths.items[i]);
        g_string_append_printf(list, "%s%s", i ? separator : "", path);
    }
    if (paths.len > limit)
        g_string_append_printf(list, "%sand %zu more", separator, paths.len - limit);
    return g_string_free(list, FALSE);
}

void run_draft_brief(RunDraft *draft, const char *template, Arena *arena)
{
    const Preferences *preferences = &draft->preferences;
    /* A member that has a prompt does not get the settings' prompt, so that prompt is copied in here. */
    const char *default_prompt = preferences->flags.member.prompt ? NULL : preferences->all.member.prompt;
    g_autofree char *default_escaped = default_prompt ? template_escape(default_prompt) : NULL;
    LIST_EACH (member, draft->file.blueprint.members) {
        const char *prompt = member->settings.prompt ? member->settings.prompt : default_escaped;
        if (!agent_is_shell(member->settings.agent))
            member->settings.prompt =
                arena_printf(arena, "%s%s%s", prompt ? prompt : "", prompt ? "\n\n" : "", template);
    }
}

/*
 * The paths only go into the briefing. They are not locked, so members that share them still run in parallel.
 */
static bool add_scope_to_briefing(const TeamFit *team_fit, GError **error)
{
    Arena *arena = team_fit->lead->arena;
    if (team_fit->is_from_goal || !team_fit->scope.paths.len)
        return true;
    g_autofree char *list = list_paths(team_fit->scope.paths, MAX_BRIEFED_PATHS, "\n- ");
    const char *words =
        builtin_render("launch", "scope",
                       (const char *const[]){"paths", arena_printf(arena, "- %s", list), NULL}, arena, error);
    if (!words)
        return false;
    g_autofree char *escaped = g_strchomp(template_escape(words));
    run_draft_brief(team_fit->draft, escaped, arena);
    return true;
}

static bool has_agents(const Blueprint *blueprint)
{
    LIST_EACH (member, blueprint->members)
        if (!agent_is_shell(member->settings.agent) && !member->on_request)
            return true;
    return false;
}

static void explain_models(Lead *lead, RunDraft *draft)
{
    const Settings *flags = &draft->preferences.flags;
    const char *model = draft->preferences.all.member.model;
    if (!text_is_empty(flags->member.model))
        run_draft_explain(lead, draft, "Members use %s: %s says so. A task's own model wins over that.",
                          flags->member.model, flags->models.force_haiku ? "--force-haiku" : "--model");
    else if (!text_is_empty(model))
        run_draft_explain(lead, draft, "Members with no model of their own use %s: the settings say so.",
                          model);
    else if (draft->is_classified && !run_draft_has_plan(draft))
        run_draft_explain(lead, draft, "Each member's model is its role's tier; --model sets one for all.");
}

static bool run_fit_steps(TeamFit *team_fit, bool (*apply_sizing)(const TeamFit *team_fit, GError **error),
                          GError **error)
{
    Lead *lead = team_fit->lead;
    RunDraft *draft = team_fit->draft;
    if (!find_scope(team_fit, error) || (apply_sizing && !apply_sizing(team_fit, error)))
        return false;
    draft->scope = team_fit->scope.paths;
    if (!has_agents(&draft->file.blueprint))
        return true;
    if (team_fit->scope.new_paths.len)
        run_draft_explain(
            lead, draft, "These paths do not exist yet, so they count as new: %s.",
            arena_take(lead->arena, list_paths(team_fit->scope.new_paths, MAX_SHOWN_PATHS, ", ")));
    if (draft->preferences.all.member.plan)
        run_draft_explain(lead, draft, "Every member that writes needs an approved plan: %s says so.",
                          draft->preferences.flags.member.plan ? "--plan" : "the setting `plan`");
    else if (team_fit->kinds)
        plan_approval_apply(team_fit);
    explain_models(lead, draft);
    return add_scope_to_briefing(team_fit, error);
}

static bool fit_with_sizing(Lead *lead, RunDraft *draft,
                            bool (*apply_sizing)(const TeamFit *team_fit, GError **error), GError **error)
{
    TeamFit team_fit = {.lead = lead, .draft = draft};
    bool fitted = run_fit_steps(&team_fit, apply_sizing, error);
    g_clear_pointer(&team_fit.kinds, file_kinds_free);
    return fitted;
}

bool fit_team(Lead *lead, RunDraft *draft, GError **error)
{
    draft->reasons_before_fit = draft->reasons.len;
    return fit_with_sizing(lead, draft, sizing_apply, error);
}

bool fit_team_keeping_size(Lead *lead, RunDraft *draft, GError **error)
{
    return fit_with_sizing(lead, draft, NULL, error);
}

bool fit_team_to_solo(Lead *lead, RunDraft *draft, GError **error)
{
    draft->reasons.len = draft->reasons_before_fit;
    return fit_with_sizing(lead, draft, sizing_use_solo, error);
}

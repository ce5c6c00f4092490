/* A team's size follows the files that its work involves. */
#include <string.h>

#include "lead/compose/choose/team_fit.h"
#include "schemas/names.h"

#define SOLO "solo"
#define DUO "duo"
#define HYBRID_DUO "hybrid-duo"
#define SMALL_IMPLEMENTATION "pipeline"

enum {
    MAX_FILES_FOR_DUO = 5,
};

#define explain(team_fit, ...) run_draft_explain((team_fit)->lead, (team_fit)->draft, __VA_ARGS__)

/* Tests, documents and configuration go with either side. */
static bool is_on_one_side(const TeamFit *team_fit)
{
    bool front = false, back = false;
    LIST_EACH (file, team_fit->scope.files) {
        FileKind kind = file_kind_of(team_fit->kinds, *file);
        if (kind != FILE_TEST && kind != FILE_DOCUMENT && kind != FILE_CONFIGURATION)
            *(file_is_frontend(team_fit->kinds, *file) ? &front : &back) = true;
    }
    return !front || !back;
}

static bool has_member(const Blueprint *blueprint, const char *name)
{
    LIST_EACH (member, blueprint->members)
        if (name_equal(member->identity.name, name))
            return true;
    return false;
}

/* Finds a member that --member changes and that the smaller team lacks. */
static const char *find_dropped_member(const TeamFit *team_fit, const Blueprint *full_team)
{
    const RunDraft *draft = team_fit->draft;
    LIST_EACH (member, full_team->members) {
        g_autofree char *prefix = g_strconcat(member->identity.name, ".", NULL);
        LIST_EACH (change, draft->preferences.flags.run.member)
            if (!g_ascii_strncasecmp(change->name, prefix, strlen(prefix)) &&
                !has_member(&draft->file.blueprint, member->identity.name))
                return member->identity.name;
    }
    return NULL;
}

static bool try_duo(const TeamFit *team_fit, const char *files, GError **error)
{
    RunDraft *draft = team_fit->draft;
    Blueprint full_team = draft->file.blueprint;
    const char *full_team_name = draft->file.entry.name;
    bool researches = draft->is_classified && draft->type == GOAL_HYBRID;
    if (!run_draft_choose(team_fit->lead, researches ? HYBRID_DUO : DUO, draft, error))
        return false;
    const char *dropped = find_dropped_member(team_fit, &full_team);
    if (dropped) {
        explain(team_fit, "Using the full team: an engineer and a tester would do, but --member changes %s.",
                dropped);
        return run_draft_choose(team_fit->lead, full_team_name, draft, error);
    }
    /* The team keeps the name of the blueprint that was asked for, because scripts look for the run by it. */
    draft->file.blueprint.name = full_team.name;
    explain(team_fit,
            "%s team is cut down to an engineer and a tester, with no review: %s, on one side of the stack. "
            "--paths '' keeps the full team.",
            researches ? "After the research, the" : "The", files);
    return true;
}

static bool can_be_resized(const RunDraft *draft)
{
    if (run_draft_has_plan(draft))
        return false;
    if (draft->is_classified)
        return draft->type == GOAL_IMPLEMENTATION || draft->type == GOAL_HYBRID;
    return draft->file.entry.source == ORIGIN_BUILTIN && g_str_equal(draft->file.entry.name, "feature");
}

bool sizing_apply(const TeamFit *team_fit, GError **error)
{
    RunDraft *draft = team_fit->draft;
    size_t count = team_fit->scope.files.len;
    if (!can_be_resized(draft))
        return true;
    if (!count || team_fit->scope.is_count_unknown) {
        explain(
            team_fit,
            count ? "Using the full team: it is not known how many files the new paths will have."
                  : "Using the full team: no files are named in the goal. For a small change, pass --paths.");
        return true;
    }
    const char *files =
        arena_printf(team_fit->lead->arena, "%s names %zu file%s",
                     team_fit->is_from_goal ? "the goal" : "--paths", count, count == 1 ? "" : "s");
    if (count > MAX_FILES_FOR_DUO) {
        explain(team_fit, "Using the full team: %s.", files);
        return true;
    }
    if (draft->is_classified && draft->type == GOAL_IMPLEMENTATION) {
        explain(team_fit, "The change is small, so it is a " SMALL_IMPLEMENTATION ": %s.", files);
        if (!run_draft_choose(team_fit->lead, SMALL_IMPLEMENTATION, draft, error))
            return false;
    }
    draft->offers_solo = count == 1;
    if (draft->offers_solo)
        explain(team_fit,
                "For one file, one agent is faster than a team. `lead run " SOLO "` uses one agent.");
    else if (is_on_one_side(team_fit))
        return try_duo(team_fit, files, error);
    else
        explain(team_fit, "Using the full team: %s, on both sides of the stack.", files);
    return true;
}

bool sizing_use_solo(const TeamFit *team_fit, GError **error)
{
    /* These flags may name members and vars that the one-agent blueprint lacks. */
    RunSettings *flags = &team_fit->draft->preferences.flags.run;
    flags->member = flags->var = (PairList){0};
    team_fit->draft->offers_solo = false;
    explain(team_fit, "The team is one agent: you chose that.");
    return run_draft_choose(team_fit->lead, SOLO, team_fit->draft, error);
}

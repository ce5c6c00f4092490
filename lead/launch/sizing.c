/* A team's size follows the files that its work involves. */
#include <string.h>

#include "lead/launch/fitting.h"
#include "lead/plans/plans.h"
#include "schemas/names.h"

#define SOLO "solo"
#define DUO "duo"
#define HYBRID_DUO "hybrid-duo"
#define SMALL_IMPLEMENTATION "pipeline"

enum {
    MOST_FOR_DUO = 5,
};

#define explain(fitting, ...) venture_explain((fitting)->lead, (fitting)->venture, __VA_ARGS__)

/* Tests, documents and configuration go with either side. */
static bool is_on_one_side(const Fitting *fitting)
{
    bool front = false, back = false;
    LIST_EACH (file, fitting->scope.files) {
        FileKind kind = lore_kind(fitting->lore, *file);
        if (kind != FILE_TEST && kind != FILE_DOCUMENT && kind != FILE_CONFIGURATION)
            *(lore_is_frontend(fitting->lore, *file) ? &front : &back) = true;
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

/* A member that --member changes, and that only the whole team has. */
static const char *member_missed(const Fitting *fitting, const Blueprint *whole)
{
    const Venture *venture = fitting->venture;
    LIST_EACH (change, venture->preferences.flags.run.member) {
        const char *dot = strrchr(change->name, '.');
        const char *name =
            arena_copy(fitting->lead->arena, change->name, dot ? (size_t)(dot - change->name) : 0);
        if (has_member(whole, name) && !has_member(&venture->file.blueprint, name))
            return name;
    }
    return NULL;
}

static bool try_duo(const Fitting *fitting, const char *files, GError **error)
{
    Venture *venture = fitting->venture;
    Blueprint whole = venture->file.blueprint;
    const char *word = venture->file.entry.name;
    bool researches = venture->is_classified && venture->type == GOAL_HYBRID;
    if (!venture_choose(fitting->lead, researches ? HYBRID_DUO : DUO, venture, error))
        return false;
    const char *missed = member_missed(fitting, &whole);
    if (missed) {
        explain(fitting, "The team is whole: an engineer and a tester would do, but --member changes %s.",
                missed);
        return venture_choose(fitting->lead, word, venture, error);
    }
    /* Scripts find the run under the blueprint that they asked for. */
    venture->file.blueprint.name = whole.name;
    explain(fitting,
            "%s team is cut down to an engineer and a tester, with no review: %s, on one side of the stack. "
            "--paths '' keeps it whole.",
            researches ? "After the research, the" : "The", files);
    return true;
}

static bool is_sized(const Venture *venture)
{
    if (plans_are_asked_for(venture))
        return false;
    if (venture->is_classified)
        return venture->type == GOAL_IMPLEMENTATION || venture->type == GOAL_HYBRID;
    return venture->file.entry.source == ORIGIN_BUILTIN && g_str_equal(venture->file.entry.name, "feature");
}

bool sizing_apply(const Fitting *fitting, GError **error)
{
    Venture *venture = fitting->venture;
    size_t count = fitting->scope.files.len;
    if (!is_sized(venture))
        return true;
    if (!count || fitting->scope.is_open) {
        explain(fitting, count ? "The team is whole: it is not known how many files the new paths will have."
                               : "The team is whole: no files are named, with --paths or in the goal.");
        return true;
    }
    const char *files =
        arena_printf(fitting->lead->arena, "%s names %zu file%s",
                     fitting->is_from_goal ? "the goal" : "--paths", count, count == 1 ? "" : "s");
    if (count > MOST_FOR_DUO) {
        explain(fitting, "The team is whole: %s.", files);
        return true;
    }
    if (venture->is_classified && venture->type == GOAL_IMPLEMENTATION) {
        explain(fitting, "The change is small, so it is a " SMALL_IMPLEMENTATION ": %s.", files);
        if (!venture_choose(fitting->lead, SMALL_IMPLEMENTATION, venture, error))
            return false;
    }
    venture->offers_solo = count == 1;
    if (venture->offers_solo)
        explain(fitting, "For one file, one agent is faster than a team: `lead run " SOLO "` is that.");
    else if (is_on_one_side(fitting))
        return try_duo(fitting, files, error);
    else
        explain(fitting, "The team is whole: %s, on both sides of the stack.", files);
    return true;
}

bool sizing_take_solo(const Fitting *fitting, GError **error)
{
    /* They are for members and vars that it lacks. */
    RunSettings *flags = &fitting->venture->preferences.flags.run;
    flags->member = flags->var = (PairList){0};
    fitting->venture->offers_solo = false;
    explain(fitting, "The team is one agent: you chose that.");
    return venture_choose(fitting->lead, SOLO, fitting->venture, error);
}

#include "broker/rules/choice.h"

#include "base/suggest.h"
#include "broker/rules/team.h"

enum {
    MOST_CANDIDATES = 10,
    MOST_COMPARED = 1000,
};

Key team_name_key(Context *ctx, const char *name)
{
    return key_with_hash(KEY(NO_TEAM, TABLE_TEAM_NAMES), context_fold(ctx, name));
}

/* The names of the teams whose ids end these keys. */
static const char *list_names(Context *ctx, Key prefix)
{
    const char *names = "";
    int count = 0;
    SCAN_EACH (scan, ctx->store, scan_all(prefix)) {
        if (count++ == MOST_CANDIDATES)
            return arena_printf(ctx->arena, "%s and more", names);
        const Team *team = team_get(ctx, key_last_number(&scan.key));
        names = arena_printf(ctx->arena, "%s%s%s", names, *names ? ", " : "", team->spec.name);
    }
    return names;
}

static bool find_by_name(Context *ctx, const char *name, int64_t *id, GError **error)
{
    *id = store_get_number(ctx->store, team_name_key(ctx, name));
    if (*id)
        return true;
    Suggestion nearest = {.typed = name};
    Key teams = KEY(NO_TEAM, TABLE_TEAMS);
    int64_t older = MAX(root_get(ctx)->teams - MOST_COMPARED, 0);
    SCAN_EACH (scan, ctx->store, scan_after(teams, key_with_number(teams, older)))
        suggestion_consider(&nearest, team_get(ctx, key_last_number(&scan.key))->spec.name);
    return fail(error, ERROR_NOT_FOUND, "there is no team named '%.80s'%s", name,
                nearest.best ? arena_take(ctx->arena, suggestion_phrase(&nearest))
                             : "; `lead team list` shows them");
}

static bool find_by_directory(Context *ctx, const char *directory, int64_t *id, GError **error)
{
    int64_t place = text_hash(directory);
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_LIVE, place))) {
        if (*id)
            return fail(error, ERROR_CONFLICT,
                        "several teams are live in this directory: %s; choose with --team",
                        list_names(ctx, scan.prefix));
        *id = key_last_number(&scan.key);
    }
    if (*id)
        return true;
    SCAN_EACH (scan, ctx->store, scan_all(KEY(NO_TEAM, TABLE_PLACES, place)))
        *id = key_last_number(&scan.key);
    if (*id)
        return true;
    const char *live = list_names(ctx, KEY(NO_TEAM, TABLE_LIVE));
    if (*live)
        return fail(error, ERROR_NOT_FOUND, "no team was made in this directory; choose with --team: %s",
                    live);
    return fail(
        error, ERROR_NOT_FOUND,
        "no team was made in this directory; `lead run BLUEPRINT` or `lead team create NAME` makes one");
}

bool team_choose(Context *ctx, const TeamChoice *choice, TeamScope scope, GError **error)
{
    int64_t id = choice->team_id;
    if (id && !rules_know_team(ctx->store, id))
        return fail(error, ERROR_NOT_FOUND, "the team has been purged");
    if (!id &&
        !(choice->team ? find_by_name(ctx, choice->team, &id, error)
                       : find_by_directory(ctx, choice->directory ? choice->directory : "", &id, error)))
        return false;
    team_enter(ctx, id);
    const char *name = ctx->team->spec.name;
    return scope == SCOPE_ANY_TEAM || ctx->team->state != TEAM_ARCHIVED ||
           fail(error, ERROR_CONFLICT, "team %s is archived; `lead resume --team %s` reopens it", name, name);
}

#include "lead/plans/origin.h"

#include <string.h>

#include "base/template.h"
#include "schemas/codec/json.h"

#define ORIGIN_FILE "plan-origin.json"

void origin_store(const PlanOrigin *origin, Blueprint *blueprint, Arena *arena)
{
    g_autofree char *text = json_print_record(&PLAN_ORIGIN_TYPE, origin);
    /* A blueprint that was saved from an earlier run still has that run's origin, which is dropped here. */
    PairList files = {0};
    LIST_EACH (file, blueprint->scratchpad)
        if (!g_str_equal(file->name, ORIGIN_FILE))
            *LIST_PUSH(arena, &files) = *file;
    *LIST_PUSH(arena, &files) = (Pair){ORIGIN_FILE, arena_take(arena, template_escape(text))};
    blueprint->scratchpad = files;
}

bool origin_load(Lead *lead, const TeamView *team, PlanOrigin *origin, GError **error)
{
    *origin = (PlanOrigin){0};
    g_autoptr(GError) cause = NULL;
    StateFile file;
    if (!team->team.scratchpad)
        return true;
    if (!ask_state_get(lead, &(StateGet){.path = ORIGIN_FILE}, &file, &cause)) {
        if (error_code(cause) == ERROR_NOT_FOUND)
            return true;
        return fail_with(error, &cause);
    }
    /*
     * This file says which of the user's files are written, and any member can write the scratchpad. So only
     * its first version is trusted.
     */
    if (file.version != 1 || file.updated_at != team->team.created_at)
        return fail(error, ERROR_FORBIDDEN,
                    "the team's plan is not known, as " ORIGIN_FILE " was written after the team was made");
    const char *text = file.content ? file.content : "";
    return json_parse_record(&PLAN_ORIGIN_TYPE, text, strlen(text), origin, lead->arena, error);
}

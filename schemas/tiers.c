#include "schemas/tiers.h"

#include "base/text.h"
#include "schemas/codec/fields.h"
#include "schemas/protocol.h"

Tier tier_named(const char *model)
{
    int tier;
    return model && enum_parse(&TIER_TYPE, model, &tier, NULL) ? (Tier)tier : TIER_UNSET;
}

const char *tier_key(const char *agent, Tier tier, Arena *arena)
{
    /* The tiers from TIER_SMALL on are other names for those from TIER_HAIKU on. */
    Tier canonical = tier >= TIER_SMALL ? tier - TIER_SMALL + TIER_HAIKU : tier;
    return arena_printf(arena, "%s.%s", arena_take(arena, g_ascii_strdown(agent, -1)),
                        enum_name(&TIER_TYPE, canonical));
}

const char *tier_model(PairList table, const char *agent, Tier tier, Arena *arena)
{
    const char *model = NULL, *key = tier_key(agent, tier, arena);
    LIST_EACH (pair, table)
        if (g_str_equal(pair->name, key))
            model = pair->value;
    return text_is_empty(model) ? NULL : model;
}

bool model_is_in_family(const char *model, const char *family)
{
    if (!model || text_is_empty(family))
        return false;
    for (const char *at = strstr(model, family); at; at = strstr(at + 1, family))
        if ((at == model || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[strlen(family)]))
            return true;
    return false;
}

Tier tier_of_model(PairList table, const char *agent, const char *model, Arena *arena)
{
    Tier found = tier_named(model);
    size_t longest = found ? SIZE_MAX : 0;
    for (Tier tier = TIER_HAIKU; tier < TIER_SMALL; tier++) {
        const char *family = tier_model(table, agent, tier, arena);
        if (model_is_in_family(model, family) && strlen(family) > longest) {
            found = tier;
            longest = strlen(family);
        }
    }
    return found;
}

const char *task_model(PairList table, const MemberSpec *member, const TaskSpec *task, Arena *arena)
{
    if (text_is_empty(task->model))
        return member->model;
    Tier tier = tier_named(task->model);
    const char *model = tier ? tier_model(table, member->agent, tier, arena) : task->model;
    /* A `command` agent is the user's own program, which may understand a tier's name. */
    return model ? model : agent_is(member->agent, AGENT_COMMAND) ? task->model : member->model;
}

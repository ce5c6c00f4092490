#include "lead/compose/roles/resolver.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "lead/compose/roles/role_tools.h"
#include "lead/compose/roles/roles.h"
#include "lead/core/host_selector.h"
#include "schemas/codec/fields.h"
#include "schemas/tiers.h"

#define GENERAL_ROLE "general"

static bool add_models(RoleResolver *resolver, PairList pairs, GError **error)
{
    LIST_EACH (pair, pairs) {
        g_auto(GStrv) parts = g_strsplit(pair->name, ".", 2);
        int tier;
        if (g_strv_length(parts) != 2)
            return fail(error, ERROR_INVALID, "tier: write '%.80s' as AGENT.TIER, as in codex.opus",
                        pair->name);
        if (!agent_check(parts[0], error) || !enum_parse(&TIER_TYPE, parts[1], &tier, error)) {
            g_prefix_error(error, "tier: %.80s: ", pair->name);
            return false;
        }
        *LIST_PUSH(resolver->arena, &resolver->models) =
            (Pair){tier_key(parts[0], tier, resolver->arena), pair->value};
    }
    return true;
}

RoleResolver *role_resolver_new(Trust *trust, const Settings *settings, Arena *arena, GError **error)
{
    RoleResolver *resolver = ARENA_NEW(arena, RoleResolver);
    *resolver = (RoleResolver){.trust = trust, .arena = arena};
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        LIST_EACH (tier, agent->tiers)
            *LIST_PUSH(arena, &resolver->models) =
                (Pair){tier_key(agent->name, tier_named(tier->name), arena), tier->value};
    return add_models(resolver, settings->models.tier, error) ? resolver : NULL;
}

static void add_note_once(RoleResolver *resolver, const char *text)
{
    if (!text_list_has(resolver->notes, text))
        *LIST_PUSH(resolver->arena, &resolver->notes) = text;
}

static const Role *find_member_role(RoleResolver *resolver, const MemberSettings *member, GError **error)
{
    static const Role NONE;
    if (!member->role)
        return &NONE;
    if (!resolver->roles.len)
        resolver->roles = roles_list(resolver->trust->repository, resolver->arena);
    g_autoptr(GError) unknown = NULL;
    const Role *role = roles_find(resolver->roles, member->role, &unknown);
    if (!role) {
        add_note_once(resolver,
                      arena_printf(resolver->arena, "using the general prompt, as %s", unknown->message));
        role = roles_find(resolver->roles, GENERAL_ROLE, error);
    }
    if (!role || (role->source == ORIGIN_REPOSITORY && !trust_require(resolver->trust, error)))
        return NULL;
    if (role->error)
        error_set(error, ERROR_INVALID, "%s", role->error);
    return role->error ? NULL : role;
}

/* Of the agents on the PATH, the one with the lowest rank, or NULL. */
static const char *agent_first_installed(void)
{
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        if (agent->rank && agent->command.len && program_is_installed(agent->command.items[0]))
            return agent->name;
    return NULL;
}

bool role_resolver_fill(RoleResolver *resolver, MemberSettings *member, GError **error)
{
    if (agent_is_shell(member->agent))
        return true;
    const Role *role = find_member_role(resolver, member, error);
    if (!role)
        return false;
    member->agent = member->agent ? member->agent : agent_first_installed();
    member->model = text_is_empty(member->model) ? role->header.model : member->model;
    member->effort = member->effort ? member->effort : role->header.effort;
    member->read_only |= role->header.read_only.value || (role->meant_to_read && !resolver->by_hand);
    /* The list is copied, because members may share the original. */
    member->exclude_tools = user_list(member->exclude_tools, resolver->arena);
    LIST_EACH (glob, role->header.exclude_tools)
        *LIST_PUSH(resolver->arena, &member->exclude_tools) = *glob;
    return true;
}

/* Each fallback gets the model that it names, or else the model of the member's tier. */
static void resolve_fallbacks(RoleResolver *resolver, MemberSettings *member)
{
    Arena *arena = resolver->arena;
    FallbackList given = fallbacks_read(member->fallback, arena);
    Tier member_tier =
        member->agent ? tier_of_model(resolver->models, member->agent, member->model, arena) : TIER_UNSET;
    member->fallback = (TextList){0};
    LIST_EACH (next, given) {
        Tier tier = next->model ? tier_named(next->model) : member_tier;
        const char *model = tier ? tier_model(resolver->models, next->agent, tier, arena) : next->model;
        if (next->model || !agent_is(next->agent, member->agent))
            *LIST_PUSH(arena, &member->fallback) =
                arena_printf(arena, "%s=%s", next->agent, model ? model : "");
    }
}

bool role_resolver_finish(RoleResolver *resolver, MemberSettings *member, GError **error)
{
    if (agent_is_shell(member->agent))
        return true;
    const Role *role = find_member_role(resolver, member, error);
    if (!role)
        return false;
    if (member->read_only && role->meant_to_read && !role->header.read_only.value && !resolver->by_hand)
        add_note_once(resolver,
                      arena_printf(resolver->arena,
                                   "the role %s stays read-only in a blueprint, although %s allows changes; "
                                   "`--member NAME.read_only=false` lifts that",
                                   role->header.name, role->path));
    TextList tool_notes = role_tools_notes(&role->header, member, resolver->arena);
    LIST_EACH (text, tool_notes)
        add_note_once(resolver, *text);
    if (!text_is_empty(role->prompt))
        member->prompt = text_is_empty(member->prompt)
                             ? role->prompt
                             : arena_printf(resolver->arena, "%s\n\n%s", role->prompt, member->prompt);
    resolve_fallbacks(resolver, member);
    Tier tier = member->agent ? tier_named(member->model) : TIER_UNSET;
    const char *model =
        tier ? tier_model(resolver->models, member->agent, tier, resolver->arena) : member->model;
    /* The user's own program may know what a tier is. */
    if (!model && agent_is(member->agent, AGENT_COMMAND))
        return true;
    if (tier && !model && member->model != role->header.model)
        add_note_once(resolver,
                      arena_printf(resolver->arena,
                                   "%s uses its default model for the tier %s; `--tier %s=MODEL` names one",
                                   member->agent, member->model,
                                   tier_key(member->agent, tier, resolver->arena)));
    member->model = model;
    return true;
}

/* A container, another host and the user's own pane each have a PATH of their own. */
static bool uses_local_path_variable(const MemberSpec *member)
{
    return hosts_are_local(member->hosts) && !member->manual && member->runtime != RUNTIME_CONTAINER;
}

bool agent_require(const MemberSpec *member, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    AgentDescriptorList agents = agents_all();
    TextList ranked = {0};
    LIST_EACH (agent, agents)
        if (agent->rank)
            *LIST_PUSH(arena, &ranked) = agent->name;
    if (!member->agent)
        return fail(
            error, ERROR_INVALID,
            "%s has no agent: no agent is named, and none of %s is on the PATH; install one (`%s`), or pass "
            "`--agent command -- PROGRAM`",
            member->name, text_list_join(arena, ranked), agents.items[0].install);
    LIST_EACH (next, member->fallback) {
        const char *needed = agent_program(next->agent);
        if (needed && uses_local_path_variable(member) && !program_is_installed(needed))
            return fail(error, ERROR_NOT_FOUND, "the fallback of %s, '%s', is not on the PATH%s",
                        member->name, needed, agent_install_advice(agent_find(next->agent), arena));
    }
    const char *program = agent_program(member->agent);
    return agent_check(member->agent, error) &&
           (!program || !uses_local_path_variable(member) || program_is_installed(program) ||
            fail(error, ERROR_NOT_FOUND,
                 "the agent of %s, '%s', is not on the PATH%s, or choose another with --agent", member->name,
                 program, agent_install_advice(agent_find(member->agent), arena)));
}

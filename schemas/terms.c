#include "schemas/terms.h"

#include "base/text_list.h"
#include "schemas/codec/json.h"
#include "schemas/grants.h"
#include "schemas/network.h"
#include "schemas/runtime.h"

#define ENDS_IN_DOMAIN "\\.[^.*]+\\.[a-z][^.*]*$"

bool terms_allow_agent(const HostTerms *terms, const char *agent)
{
    return text_list_has(terms->agents, agent);
}

bool terms_allow_anything(const HostTerms *terms)
{
    return !terms->audit_only && (terms->unsandboxed || terms_allow_agent(terms, AGENT_SHELL));
}

/*
 * A wildcard leads only to public addresses, but an exact name to any. So a wildcard covers exact names only
 * within a domain that it names: under `*`, a lead could pick a name for this machine's own address.
 */
static bool covers_host(const char *allowed, const char *asked)
{
    g_autoptr(Arena) arena = arena_new();
    HostPort wide, narrow;
    if (g_str_equal(allowed, NETWORK_OPEN))
        return true;
    return !g_str_equal(asked, NETWORK_OPEN) && host_port_parse(allowed, true, &wide, arena) &&
           host_port_parse(asked, true, &narrow, arena) && host_port_covers(wide, narrow) &&
           (!strchr(wide.host, '*') || strchr(narrow.host, '*') ||
            g_regex_match_simple(ENDS_IN_DOMAIN, wide.host, 0, 0));
}

static bool covers_path(const char *allowed, const char *asked)
{
    size_t size = strlen(allowed);
    return g_str_has_prefix(asked, allowed) && (size == 1 || !asked[size] || asked[size] == '/');
}

/* Only a `*` matches a `*`, so a glob is covered only by one that is as wide. */
static bool covers_variable(const char *allowed, const char *asked)
{
    return g_pattern_match_simple(allowed, asked);
}

typedef bool (*Covers)(const char *allowed, const char *asked);

static bool is_allowed(const HostTerms *terms, TextList limits, Covers covers, const char *asked)
{
    LIST_EACH (allowed, limits)
        if (covers(*allowed, asked))
            return true;
    return terms_allow_anything(terms);
}

TextList terms_bound_hosts(const HostTerms *terms, TextList asked, Arena *arena)
{
    TextList bound = {0};
    LIST_EACH (grant, asked)
        if (is_allowed(terms, terms->grants.sandbox_network, covers_host, *grant))
            *LIST_PUSH(arena, &bound) = *grant;
    return bound;
}

static const char *refuse_grants(const HostTerms *terms, Grants grants, Arena *arena)
{
    const struct {
        const char *name;
        TextList asked, limits;
        Covers covers;
    } kinds[] = {
        {"network", grants.sandbox_network, terms->grants.sandbox_network, covers_host},
        {"readable", grants.sandbox_readable, terms->grants.sandbox_readable, covers_path},
        {"env", grants.sandbox_env, terms->grants.sandbox_env, covers_variable},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        LIST_EACH (grant, kinds[i].asked)
            if (!is_allowed(terms, kinds[i].limits, kinds[i].covers, *grant))
                return arena_printf(arena, "does not allow --sandbox-%s %s (--allow-%s)", kinds[i].name,
                                    *grant, kinds[i].name);
    return NULL;
}

const char *terms_refusal(const HostTerms *terms, const Charter *charter, const MemberSpec *member,
                          Arena *arena)
{
    const char *agent = member->agent;
    const char *runtime =
        enum_name(&RUNTIME_KIND_TYPE, member->runtime ? (int)member->runtime : RUNTIME_PROCESS);
    if (terms->audit_only && (!agent_is_shell(member->agent) || member->worktree))
        return "runs only audits (--audit-only)";
    bool in_image = member->runtime == RUNTIME_CONTAINER && text_list_has(terms->contained, agent);
    /* It runs only gates, confined as the agents are. */
    if (!in_image && !member->merges && !terms_allow_agent(terms, member->agent))
        return arena_printf(arena, "does not have the agent %s, or does not allow it (--allow-agent)", agent);
    if (!text_list_has(terms->runtimes, runtime))
        return arena_printf(arena, "does not have the runtime %s, or does not allow it", runtime);
    bool unconfined = member->sandbox == SANDBOX_NONE && member->runtime != RUNTIME_CONTAINER;
    if (unconfined && (!agent_is_shell(member->agent) || member->merges) && !terms->unsandboxed)
        return "does not allow an agent without a sandbox (--allow-unsandboxed)";
    /* Such as an audit's member, to which the team's grants mean nothing. */
    if (member_sandbox(member) == SANDBOX_NONE)
        return NULL;
    const char *refusal = refuse_grants(terms, GRANTS_OF(member), arena);
    return refusal ? refusal : refuse_grants(terms, GRANTS_OF(charter), arena);
}

bool terms_equal(const HostTerms *first, const HostTerms *second)
{
    g_autoptr(json_t) a = json_encode(&HOST_TERMS_TYPE, first), b = json_encode(&HOST_TERMS_TYPE, second);
    return json_equal(a, b);
}

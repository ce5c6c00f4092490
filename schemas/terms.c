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
 * A wildcard grant reaches only public addresses, but an exact name can reach any address. So a wildcard
 * covers exact names only within a domain that it names. Otherwise, under `*`, a lead could pick a name that
 * resolves to this machine.
 */
static bool covers_host(const char *allowed, const char *requested)
{
    g_autoptr(Arena) arena = arena_new();
    HostPort allowed_host, requested_host;
    if (g_str_equal(allowed, NETWORK_OPEN))
        return true;
    return !g_str_equal(requested, NETWORK_OPEN) && host_port_parse(allowed, true, &allowed_host, arena) &&
           host_port_parse(requested, true, &requested_host, arena) &&
           host_port_covers(allowed_host, requested_host) &&
           (!strchr(allowed_host.host, '*') || strchr(requested_host.host, '*') ||
            g_regex_match_simple(ENDS_IN_DOMAIN, allowed_host.host, 0, 0));
}

static bool covers_path(const char *allowed, const char *requested)
{
    size_t size = strlen(allowed);
    /* An allowed path of one character is the root folder, which covers every path. */
    return g_str_has_prefix(requested, allowed) && (size == 1 || !requested[size] || requested[size] == '/');
}

/* The requested name may be a glob too: `NPM_*` covers `NPM_CONFIG_*`, but not `*`. */
static bool covers_variable(const char *allowed, const char *requested)
{
    return g_pattern_match_simple(allowed, requested);
}

typedef bool (*Covers)(const char *allowed, const char *requested);

static bool is_allowed(const HostTerms *terms, TextList limits, Covers covers, const char *requested)
{
    LIST_EACH (allowed, limits)
        if (covers(*allowed, requested))
            return true;
    return terms_allow_anything(terms);
}

TextList terms_allowed_network(const HostTerms *terms, TextList requested, Arena *arena)
{
    TextList permitted = {0};
    LIST_EACH (grant, requested)
        if (is_allowed(terms, terms->grants.sandbox_network, covers_host, *grant))
            *LIST_PUSH(arena, &permitted) = *grant;
    return permitted;
}

static const char *grants_refusal(const HostTerms *terms, Grants grants, Arena *arena)
{
    const struct {
        const char *name;
        TextList requested, limits;
        Covers covers;
    } kinds[] = {
        {"network", grants.sandbox_network, terms->grants.sandbox_network, covers_host},
        {"readable", grants.sandbox_readable, terms->grants.sandbox_readable, covers_path},
        {"env", grants.sandbox_env, terms->grants.sandbox_env, covers_variable},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        LIST_EACH (grant, kinds[i].requested)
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
    bool agent_is_in_image = member->runtime == RUNTIME_CONTAINER && text_list_has(terms->contained, agent);
    /*
     * The merging member needs no allowed agent, because it runs only gates, in the same sandbox as the
     * agents.
     */
    if (!agent_is_in_image && !member->merges && !terms_allow_agent(terms, member->agent))
        return arena_printf(arena, "does not have the agent %s, or does not allow it (--allow-agent)", agent);
    if (!text_list_has(terms->runtimes, runtime))
        return arena_printf(arena, "does not have the runtime %s, or does not allow it", runtime);
    bool unconfined = member->sandbox == SANDBOX_NONE && member->runtime != RUNTIME_CONTAINER;
    if (unconfined && (!agent_is_shell(member->agent) || member->merges) && !terms->unsandboxed)
        return "does not allow an agent without a sandbox (--allow-unsandboxed)";
    /* Grants mean nothing to a member with no sandbox, such as an audit's member. */
    if (member_sandbox(member) == SANDBOX_NONE)
        return NULL;
    const char *refusal = grants_refusal(terms, GRANTS_OF(member), arena);
    return refusal ? refusal : grants_refusal(terms, GRANTS_OF(charter), arena);
}

bool terms_equal(const HostTerms *first, const HostTerms *second)
{
    g_autoptr(json_t) a = json_encode(&HOST_TERMS_TYPE, first), b = json_encode(&HOST_TERMS_TYPE, second);
    return json_equal(a, b);
}

#include "schemas/terms.h"

#include "base/text_list.h"
#include "schemas/codec/json.h"
#include "schemas/grants.h"
#include "schemas/network.h"
#include "schemas/runtime.h"

bool terms_allow_agent(const HostTerms *terms, AgentKind agent)
{
    return text_list_has(terms->agents, enum_name(&AGENT_KIND_TYPE, agent));
}

bool terms_allow_anything(const HostTerms *terms)
{
    return !terms->audit_only && (terms->unsandboxed || terms_allow_agent(terms, AGENT_SHELL));
}

static bool covers_host(const char *allowed, const char *asked)
{
    g_autoptr(Arena) arena = arena_new();
    HostPort wide, narrow;
    return g_str_equal(allowed, NETWORK_OPEN) ||
           (host_port_parse(allowed, true, &wide, arena) && host_port_parse(asked, true, &narrow, arena) &&
            !g_str_equal(narrow.host, NETWORK_OPEN) && host_port_covers(wide, narrow));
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

static const struct {
    const char *name; /* as in --sandbox-NAME and --allow-NAME */
    size_t offset;
    bool (*covers)(const char *allowed, const char *asked);
} KINDS[] = {
    {"network", offsetof(Grants, sandbox_network), covers_host},
    {"readable", offsetof(Grants, sandbox_readable), covers_path},
    {"env", offsetof(Grants, sandbox_env), covers_variable},
};

static TextList *list_of(const Grants *grants, size_t kind)
{
    return G_STRUCT_MEMBER_P(grants, KINDS[kind].offset);
}

static bool is_allowed(const HostTerms *terms, size_t kind, const char *asked)
{
    LIST_EACH (allowed, *list_of(&terms->grants, kind))
        if (KINDS[kind].covers(*allowed, asked))
            return true;
    return terms_allow_anything(terms);
}

Grants terms_bound(const HostTerms *terms, Grants asked, Arena *arena)
{
    Grants bound = {0};
    for (size_t kind = 0; kind < G_N_ELEMENTS(KINDS); kind++)
        LIST_EACH (grant, *list_of(&asked, kind))
            if (is_allowed(terms, kind, *grant))
                *LIST_PUSH(arena, list_of(&bound, kind)) = *grant;
    return bound;
}

static const char *refuse_grants(const HostTerms *terms, Grants asked, Arena *arena)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(KINDS); kind++)
        LIST_EACH (grant, *list_of(&asked, kind))
            if (!is_allowed(terms, kind, *grant))
                return arena_printf(arena, "does not allow --sandbox-%s %s (--allow-%s)", KINDS[kind].name,
                                    *grant, KINDS[kind].name);
    return NULL;
}

const char *terms_refusal(const HostTerms *terms, const Charter *charter, const MemberSpec *member,
                          Arena *arena)
{
    const char *agent = enum_name(&AGENT_KIND_TYPE, member->agent);
    const char *runtime =
        enum_name(&RUNTIME_KIND_TYPE, member->runtime ? (int)member->runtime : RUNTIME_PROCESS);
    if (terms->audit_only && (member->agent != AGENT_SHELL || member->worktree))
        return "runs only audits (--audit-only)";
    bool in_image = member->runtime == RUNTIME_CONTAINER && text_list_has(terms->contained, agent);
    /* It runs only gates, confined as the agents are. */
    if (!in_image && !member->merges && !terms_allow_agent(terms, member->agent))
        return arena_printf(arena, "does not have the agent %s, or does not allow it (--allow-agent)", agent);
    if (!text_list_has(terms->runtimes, runtime))
        return arena_printf(arena, "does not have the runtime %s, or does not allow it", runtime);
    bool unconfined = member->sandbox == SANDBOX_NONE && member->runtime != RUNTIME_CONTAINER;
    if (unconfined && (member->agent != AGENT_SHELL || member->merges) && !terms->unsandboxed)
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

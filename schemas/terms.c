#include "schemas/terms.h"

#include "base/text_list.h"
#include "schemas/codec/json.h"

bool terms_allow_agent(const HostTerms *terms, AgentKind agent)
{
    return text_list_has(terms->agents, enum_name(&AGENT_KIND_TYPE, agent));
}

const char *terms_refusal(const HostTerms *terms, const MemberSpec *member, Arena *arena)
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
    return NULL;
}

bool terms_equal(const HostTerms *first, const HostTerms *second)
{
    g_autoptr(json_t) a = json_encode(&HOST_TERMS_TYPE, first), b = json_encode(&HOST_TERMS_TYPE, second);
    return json_equal(a, b);
}

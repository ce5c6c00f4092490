#include "schemas/terms.h"

static bool is_listed(TextList names, const char *name)
{
    LIST_EACH (listed, names)
        if (g_strcmp0(*listed, name) == 0)
            return true;
    return false;
}

bool terms_allow_agent(const HostTerms *terms, AgentKind agent)
{
    return is_listed(terms->agents, enum_name(&AGENT_KIND_TYPE, agent));
}

const char *terms_refusal(const HostTerms *terms, const MemberSpec *member, Arena *arena)
{
    const char *agent = enum_name(&AGENT_KIND_TYPE, member->agent);
    const char *runtime =
        enum_name(&RUNTIME_KIND_TYPE, member->runtime ? (int)member->runtime : RUNTIME_PROCESS);
    if (terms->audit_only && (member->agent != AGENT_SHELL || member->worktree))
        return "runs only audits (--audit-only)";
    bool in_image = member->runtime == RUNTIME_CONTAINER && is_listed(terms->contained, agent);
    /* It runs only gates, confined as the agents are. */
    if (!in_image && !member->merges && !terms_allow_agent(terms, member->agent))
        return arena_printf(arena, "does not have the agent %s, or does not allow it (--allow-agent)", agent);
    if (!is_listed(terms->runtimes, runtime))
        return arena_printf(arena, "does not have the runtime %s, or does not allow it", runtime);
    bool unconfined = member->sandbox == SANDBOX_NONE && member->runtime != RUNTIME_CONTAINER;
    if (unconfined && (member->agent != AGENT_SHELL || member->merges) && !terms->unsandboxed)
        return "does not allow an agent without a sandbox (--allow-unsandboxed)";
    return NULL;
}

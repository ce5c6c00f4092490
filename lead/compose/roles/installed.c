#include "lead/compose/roles/installed.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "lead/core/host_selector.h"
#include "schemas/protocol.h"

const char *agent_first_installed(void)
{
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        if (agent->rank && agent->command.len && program_is_installed(agent->command.items[0]))
            return agent->name;
    return NULL;
}

/* A container, another host and the user's own pane each have a PATH of their own. */
static bool uses_our_path(const MemberSpec *member)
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
        if (needed && uses_our_path(member) && !program_is_installed(needed))
            return fail(error, ERROR_NOT_FOUND, "the fallback of %s, '%s', is not on the PATH%s",
                        member->name, needed, agent_install_advice(agent_find(next->agent), arena));
    }
    const char *program = agent_program(member->agent);
    return agent_check(member->agent, error) &&
           (!program || !uses_our_path(member) || program_is_installed(program) ||
            fail(error, ERROR_NOT_FOUND,
                 "the agent of %s, '%s', is not on the PATH%s, or choose another with --agent", member->name,
                 program, agent_install_advice(agent_find(member->agent), arena)));
}

#include "lead/roles/installed.h"

#include "base/error.h"
#include "base/paths.h"
#include "lead/blueprint/hosts.h"
#include "schemas/protocol.h"

AgentKind agent_first_installed(void)
{
    for (int kind = AGENT_SHELL; kind < AGENT_KIND_TYPE.count; kind++)
        if (agent_program(kind) && program_is_installed(agent_program(kind)))
            return kind;
    return AGENT_UNSET;
}

/* A container, another host and the user's own pane each have a PATH of their own. */
static bool uses_our_path(const MemberSpec *member)
{
    return hosts_are_local(member->hosts) && !member->manual && member->runtime != RUNTIME_CONTAINER;
}

bool agent_require(const MemberSpec *member, GError **error)
{
    if (!member->agent)
        return fail(
            error, ERROR_INVALID,
            "%s has no agent: no agent is named, and none of claude, codex, gemini and opencode is on the "
            "PATH; install one (`%s`), or pass `--agent command -- PROGRAM`",
            member->name, agent_install_command(AGENT_CLAUDE));
    const char *program = agent_program(member->agent);
    return !program || !uses_our_path(member) || program_is_installed(program) ||
           fail(error, ERROR_NOT_FOUND,
                "the agent of %s, '%s', is not on the PATH; install it with `%s`, or choose another with "
                "--agent",
                member->name, program, agent_install_command(member->agent));
}

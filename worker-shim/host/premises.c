#include "worker-shim/host/premises.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "client/agents.h"
#include "schemas/codec/fields.h"
#include "schemas/protocol.h"

#define DEFAULT_CHECKS "/etc/squadbus/checks"

static void offer_agent(const char *name, TextList allowed, HostTerms *terms, Arena *arena)
{
    bool is_allowed = !allowed.len;
    LIST_EACH (each, allowed)
        is_allowed |= agent_is(*each, name);
    if (!is_allowed || !agent_check(name, NULL))
        return;
    const char *program = agent_program(name);
    if (program)
        *LIST_PUSH(arena, &terms->contained) = name;
    if (!program || program_is_installed(program))
        *LIST_PUSH(arena, &terms->agents) = name;
}

static bool find_agents(TextList allowed, HostTerms *terms, Arena *arena, GError **error)
{
    LIST_EACH (name, allowed) {
        if (!agent_check(*name, error)) {
            g_prefix_error(error, "--allow-agent: ");
            return false;
        }
    }
    offer_agent(AGENT_SHELL, terms->audit_only ? (TextList){0} : allowed, terms, arena);
    if (terms->audit_only)
        return true;
    offer_agent(AGENT_COMMAND, allowed, terms, arena);
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        offer_agent(agent->name, allowed, terms, arena);
    return true;
}

static void find_runtimes(HostTerms *terms, Arena *arena)
{
    *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_PROCESS);
    if (terms->audit_only)
        return;
    if (program_is_installed("tmux"))
        *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_TMUX);
    if (program_is_installed("podman") || program_is_installed("docker"))
        *LIST_PUSH(arena, &terms->runtimes) = enum_name(&RUNTIME_KIND_TYPE, RUNTIME_CONTAINER);
}

static bool check_node(const Premises *premises, GError **error)
{
    if (!premises->terms.audit_only)
        return fail(error, ERROR_INVALID, "--audit-node goes with --audit-only");
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    g_autofree char *first = g_file_read_link("/proc/1/ns/mnt", NULL);
    if (!first || g_strcmp0(ours, first) == 0)
        return fail(error, ERROR_INVALID,
                    "--audit-node finds no node around it; it needs root in a privileged container that "
                    "shares its node's processes (hostPID)");
    return program_is_installed("nsenter") ||
           fail(error, ERROR_FAILED, "--audit-node needs nsenter; install it (apt install util-linux)");
}

bool premises_survey(const HostLimits *limits, const char *home, Premises *premises, Arena *arena,
                     GError **error)
{
    *premises = (Premises){
        .terms = {.grants = {limits->allow_network, limits->allow_readable, limits->allow_env},
                  .audit_only = limits->audit_only,
                  .unsandboxed = limits->allow_unsandboxed},
        .workdir = limits->workdir ? limits->workdir : arena_printf(arena, "%s/" HOME_WORK, home),
        .checks = limits->checks ? limits->checks : DEFAULT_CHECKS,
        .audits_node = limits->audit_node,
    };
    if (premises->audits_node && !check_node(premises, error))
        return false;
    find_runtimes(&premises->terms, arena);
    return find_agents(limits->allow_agent, &premises->terms, arena, error) &&
           folder_make(premises->workdir, error);
}

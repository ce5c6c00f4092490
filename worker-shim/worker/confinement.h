/* The environment, files and network of a worker's commands. The lists last as long as its assignment. */
#pragma once

#include "worker-shim/worker/shim.h"

/* Returns the environment of the agent and the checks. The caller frees it with g_strfreev. */
char **shim_environment(const Shim *shim, int64_t task_id, const TaskSpec *task);
/* The confinement of the agent. */
Confinement shim_confinement(const Shim *shim, bool may_write);
/* The confinement of setups, gates and hooks, which may run what an agent wrote. */
Confinement shim_check_confinement(const Shim *shim);
/*
 * Whether the project is built or tested in the member's worktree. For a read-only member, this is so only if
 * the team has a setup or gates.
 */
bool shim_runs_code(const Shim *shim);
/* The path at which the agent sees its workspace. */
const char *shim_directory(const Shim *shim, Arena *arena);
/* Adds the programs, variables and settings that the agent needs for its provider and MCP servers. */
void shim_add_agent_grants(const Shim *shim, AgentProfile *profile);
/*
 * On a joined host, clears the settings that came from the lead. Only the settings of the host's own user may
 * open the sandbox there.
 */
void shim_drop_lead_settings(const Shim *shim, MemberSpec *member, Confinement *confinement);
/* Whether the member is a sandboxed agent that writes straight to the user's folder, and not to a worktree.
 */
bool shim_writes_in_place(const Shim *shim);

/* The files and secret variables that a worker's sandboxes get. The lists last as long as its assignment. */
#pragma once

#include "worker-shim/worker/shim.h"

/* What the agent and the checks find in their environment, for g_strfreev. */
char **shim_environment(const Shim *shim, int64_t id, const TaskSpec *task);
/* For its agent. */
Confinement shim_confinement(const Shim *shim, bool may_write);
/* For commands that may run what an agent wrote. */
Confinement shim_check_confinement(const Shim *shim);
/* Whether it has a worktree in which the project is built or tested. A reviewer has, if the team has tests.
 */
bool shim_runs_code(const Shim *shim);
/* Its workspace, as its agent sees it. */
const char *shim_directory(const Shim *shim, Arena *arena);
/* What its agent needs besides, for its provider and MCP servers. */
void shim_add_agent_grants(const Shim *shim, AgentProfile *profile);
/* On a joined host, clears what the lead wrote and would otherwise count as the settings of its user. */
void shim_drop_leads_settings(const Shim *shim, MemberSpec *member, Confinement *confinement);

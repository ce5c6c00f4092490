/*
 * The hosts that a sandbox may reach without a grant: those of the services in data/network/hosts.yaml, and
 * those that the user has configured for these services.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    const char *name;    /* of the service, such as Anthropic or npm */
    TextList built_in;   /* hosts or patterns; only ports 80 and 443, at public addresses */
    TextList configured; /* each HOST:PORT that the user's own settings name, at any address */
    TextList unneeded;
} HostGroup;
typedef LIST_OF(HostGroup) HostGroupList;

/*
 * `member` is NULL for setups, gates and hooks, which get only the package registries. `confinement` must
 * have its workspace set, so that no file that an agent could write is read. `environment` is that of the
 * member's host.
 */
bool default_hosts(const MemberSpec *member, const Confinement *confinement, char **environment,
                   HostGroupList *groups, Arena *arena, GError **error);

typedef struct {
    TextList variables; /* globs for the secrets of its provider and MCP servers */
    const char *config; /* the text of the settings that name those servers */
} AgentNeeds;

/*
 * Reads from the same settings which secrets a member's agent needs. Only an agent whose program is a known
 * CLI needs any.
 */
AgentNeeds agent_needs(const MemberSpec *member, const Confinement *confinement, Arena *arena);

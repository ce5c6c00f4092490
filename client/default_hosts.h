/* What a sandbox gets with no grant: the services of data/network/hosts.yaml, as the user has set them up. */
#pragma once

#include "schemas/types.h"

typedef struct {
    const char *name;    /* of the service, such as Anthropic or npm */
    TextList built_in;   /* hosts or patterns, for the web's two ports at public addresses */
    TextList configured; /* each HOST:PORT that the user's own settings name, at any address */
    TextList unneeded;
} HostGroup;
typedef LIST_OF(HostGroup) HostGroupList;

/*
 * `member` is NULL for setups, gates and hooks, which get only the registries. Of `confinement`, the
 * workspace must be set: no file that an agent could write is read. `environment` is that of the member's
 * host.
 */
bool default_hosts(const MemberSpec *member, const Confinement *confinement, char **environment,
                   HostGroupList *groups, Arena *arena, GError **error);

typedef struct {
    TextList variables; /* globs for the secrets of its provider and MCP servers */
    const char *config; /* the text of the settings that name those servers */
} AgentNeeds;

/* From the same settings. Only an agent whose program is one of the CLIs needs anything. */
AgentNeeds agent_needs(const MemberSpec *member, const Confinement *confinement, Arena *arena);

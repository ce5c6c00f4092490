/* Translates a role's tools, which it may name as any agent does, into squadbus's common names. */
#pragma once

#include "client/agents.h"

/* `tools: []` is read as this, because an empty list would mean that no tools were given. */
#define NO_TOOLS "none"

/* Turns `tools`, `disallowed_tools` and `permission_mode` into `exclude_tools` and `read_only`. */
void role_tools_translate(RoleHeader *header, Arena *arena);
/*
 * Notes for the user: the role's tools that the member's agent lacks, and the excluded tools that it keeps.
 */
TextList role_tools_notes(const RoleHeader *header, const MemberSettings *member, Arena *arena);

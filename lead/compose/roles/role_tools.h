/* A role's tools, which it may name as any agent does, in squadbus's common names. */
#pragma once

#include "client/agents.h"

/* What `tools: []` is read as, since an empty list is taken for none given. */
#define NO_TOOLS "none"

/* Turns `tools`, `disallowed_tools` and `permission_mode` into `exclude_tools` and `read_only`. */
void role_tools_translate(RoleHeader *header, Arena *arena);
/* What the user should know of a member: the role's tools that its agent lacks, and excluded ones that it
 * keeps. */
TextList role_tools_notes(const RoleHeader *header, const MemberSettings *member, Arena *arena);

/*
 * Reading a role's file: Markdown, with the keys of RoleHeader as front matter. Claude Code's agent files
 * have this form.
 */
#pragma once

#include "schemas/types.h"

/*
 * Fills in the header and the prompt of a role that has its path. A `foreign` file may have keys that mean
 * nothing to us. Errors begin with `FILE:LINE: `, and leave the name set if it was read.
 */
bool role_decode(Role *role, Bytes content, bool foreign, Arena *arena, GError **error);

/*
 * Reading a role's file: Markdown, with the keys of RoleHeader as front matter. Claude Code's agent files
 * have this form.
 */
#pragma once

#include "schemas/types.h"

/*
 * Fills in the header and the prompt; `role->path` must be set. A `foreign` file was written for another
 * tool, so its unknown keys are ignored. Errors begin with `FILE:LINE: `, and leave the name set if it was
 * read.
 */
bool role_decode(Role *role, Bytes content, bool foreign, Arena *arena, GError **error);

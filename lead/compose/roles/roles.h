/* The roles that can be used here: the repository's, the user's and the built-in ones. */
#pragma once

#include "client/repository.h"

/*
 * Lists one role for each name, from the first folder that has it. A role that replaces a built-in one
 * inherits what it does not set. A file that cannot be used is listed with its error. The caller checks
 * trust.
 */
RoleList roles_list(Repository *repository, Arena *arena);
/* NULL, with an ERROR_NOT_FOUND that suggests the nearest, if there is none. */
Role *roles_find(RoleList roles, const char *name, GError **error);

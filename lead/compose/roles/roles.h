/* The roles that can be used here: the repository's, the user's and the built-in ones. */
#pragma once

#include "client/repository.h"

/*
 * One for each name, from the first folder that has it. One that replaces a built-in role keeps what it does
 * not set. A file that cannot be used is listed with its error. Trust is left to the caller.
 */
RoleList roles_list(Repository *repository, Arena *arena);
/* NULL, with an ERROR_NOT_FOUND that suggests the nearest, if there is none. */
Role *roles_find(RoleList roles, const char *name, GError **error);

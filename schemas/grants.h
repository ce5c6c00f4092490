/* Grants: the hosts, paths and variables that a sandbox gets beyond its defaults. */
#pragma once

#include "schemas/protocol.h"

/*
 * These macros work on a Charter, a MemberSpec or TeamTerms, which all give the three lists the same names.
 */
#define GRANTS_OF(holder)                                                                                    \
    ((Grants){.sandbox_network = (holder)->network,                                                          \
              .sandbox_readable = (holder)->readable,                                                        \
              .sandbox_env = (holder)->sandbox_env})
#define GRANTS_ADD(holder, more, arena)                                                                      \
    grants_add(&(holder)->network, &(holder)->readable, &(holder)->sandbox_env, more, arena)

/* Adds the grants that the lists lack. It makes new lists, so any copy of the old ones is unchanged. */
void grants_add(TextList *network, TextList *readable, TextList *variables, Grants more, Arena *arena);
static inline bool grants_are_empty(Grants grants)
{
    return !grants.sandbox_network.len && !grants.sandbox_readable.len && !grants.sandbox_env.len;
}

/* The error never shows a variable, as a secret may have been given in place of its name. */
bool grants_check(Grants grants, GError **error);

/* What both kinds of sandbox do about the network. */
#pragma once

#include "worker-shim/sandbox/backend.h"

/* Whether the program gets a network namespace of its own. */
bool network_is_closed(const Confinement *confinement);
/* Takes the user's own proxy, and so its credentials, out of a g_malloc'd environment. */
char **network_unset_proxy(char **environment);
/* Gives the program a ticket to its proxy, if it has one. */
bool network_issue_ticket(const Confinement *confinement, Program *program, GError **error);
/* The variables that name certificate authorities that exist, each with its path. */
PairList network_ca_variables(char **environment, Arena *arena);

/* Processes that have outlived the shim, or the host, that they ran under. */
#pragma once

#include "base/children.h"

#define HOST_MARK_VARIABLE "SQUADBUS_UNDER_HOST"

/* The environment for a host's shims, with a mark that all their descendants inherit. For g_strfreev. */
char **orphans_marked_environment(const char *host_folder);
/* Kills the processes that an earlier host in this folder left running. */
void orphans_kill_marked(const char *host_folder);
/* Kills the processes that the kernel has made our children because we are their subreaper. */
void orphans_kill_adopted(const Children *children);

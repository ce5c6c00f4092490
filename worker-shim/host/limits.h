/* A joined host's limits: those that it remembers, changed by the flags on its command line. */
#pragma once

#include "base/options.h"
#include "schemas/types.h"

#define RESET_LIMITS "reset-limits"

/* Each flag replaces the limit of its name. `path` is the file that remembers them, and need not exist. */
bool limits_read(const Arguments *arguments, const char *path, HostLimits *limits, Arena *arena,
                 GError **error);
/* Remembers them for the next start, and logs them. */
bool limits_keep(const HostLimits *limits, const char *path, Arena *arena, GError **error);

bool host_policy_build(const HostLimits *limits, const char *home, HostPolicy *policy, Arena *arena,
                       GError **error);

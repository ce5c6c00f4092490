/* A joined host's limits, which it remembers between starts, and the policy that follows from them. */
#pragma once

#include "base/options.h"
#include "schemas/types.h"

#define RESET_LIMITS "reset-limits"

/* Loads the remembered limits from `path`, which need not exist. Each flag replaces the limit of its name. */
bool limits_read(const Arguments *arguments, const char *path, HostLimits *limits, Arena *arena,
                 GError **error);
/* Saves the limits for the next start, and logs them. */
bool limits_save(const HostLimits *limits, const char *path, Arena *arena, GError **error);

bool host_policy_build(const HostLimits *limits, const char *home, HostPolicy *policy, Arena *arena,
                       GError **error);

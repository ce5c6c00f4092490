/* Starts a team's local host again if it dies while a command waits for the team. */
#pragma once

#include "lead/core/lead.h"

typedef struct HostRestarter HostRestarter;

/* The restarter polls from the main loop. `lead` and `host_key` must outlive it. */
HostRestarter *host_restarter_new(const Lead *lead, const char *host_key);
void host_restarter_free(HostRestarter *restarter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostRestarter, host_restarter_free)

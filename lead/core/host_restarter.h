/* Starting a team's local host again if it dies while a command waits for the team. */
#pragma once

#include <glib.h>

typedef struct HostRestarter HostRestarter;
typedef void (*HostRestarterNote)(void *data, const char *text);

/* It works from the main loop. `home` and `host_key` must outlast it. */
HostRestarter *host_restarter_new(const char *home, const char *host_key, HostRestarterNote remark,
                                  void *data);
void host_restarter_free(HostRestarter *restarter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostRestarter, host_restarter_free)

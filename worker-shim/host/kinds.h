/* The three ways in which a host comes to run. */
#pragma once

#include "base/options.h"

extern const Option HOST_OPTIONS[];

/* As a daemon of `lead`'s, for one team: see client/local_host.h. */
bool host_run_local(const char *folder, GError **error);
/* In the foreground, for any team of the broker that it has joined or now joins. */
bool host_run_joined(const Arguments *arguments, GError **error);
/* In the foreground and in this directory, for the one member that the token is for. */
bool host_run_manual(const char *token, GError **error);

/* Finds the credentials for a home's broker, which is either the home's own or one that it has joined. */
#pragma once

#include "client/client.h"

/* The credentials of whoever has the key in `key_path`. They live in the arena. */
bool identity_load(const char *home, const char *key_path, Credentials *credentials, Arena *arena,
                   GError **error);

/* Whether `lead join` has connected the home to another home's broker. */
bool home_has_joined(const char *home);

/*
 * Connects as the home's lead. With `start_broker`, the home's own broker is started if none runs, and
 * restarted if it crashes. Without it, the call fails with ERROR_UNREACHABLE if none runs.
 */
Client *lead_connect(const char *home, bool start_broker, GError **error);
/* Connects to the same broker as the lead, with another key. */
Client *lead_connect_as(const Client *lead, const char *secret);

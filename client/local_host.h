/*
 * A team's local host is the `worker-shim host` that `lead` starts with its own environment. The team records
 * the host's public key. The secret key is in the host's folder in the home, which is removed when the team
 * ends.
 */
#pragma once

#include "base/keypair.h"
#include "base/program.h"

#define HOST_KEY_FILE "key"
#define HOST_LOCK_FILE "lock"

char *local_host_folder(const char *home, const char *public_key);

/* Makes the key and folder for the host of a team that is about to be created or resumed. */
bool local_host_prepare(const char *home, KeyPair *keys, GError **error);
/* Undoes local_host_prepare after the team was refused. `daemon` is NULL, or from local_host_start. */
void local_host_discard(const char *home, const char *public_key, Daemon *daemon);

/*
 * Starts the host before the team is submitted, so that the run does not depend on `lead` afterwards. The
 * host waits to connect until local_host_await is called or this process exits.
 */
bool local_host_start(const char *home, const char *public_key, Daemon *daemon, GError **error);
bool local_host_await(Daemon *daemon, GError **error);

/*
 * Whether this home has the host's key. It does not if the team has ended, the team was made on another
 * machine, or the folder was removed.
 */
bool local_host_has_key(const char *home, const char *public_key);
/* Whether this home has the key, but the host is not running. */
bool local_host_is_dead(const char *home, const char *public_key);
/* Starts a live team's host unless it is running, and waits until it is online. */
bool local_host_ensure(const char *home, const char *public_key, GError **error);
/* Waits until the host of an archived team has exited. */
void local_host_await_exit(const char *home, const char *public_key);

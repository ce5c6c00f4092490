/*
 * A team's local host: `worker-shim host`, started by `lead` with lead's environment. It is known by its
 * public key, which the team records. Its folder in the home holds the secret half, and goes with the team.
 */
#pragma once

#include "base/keypair.h"
#include "base/program.h"

#define HOST_KEY_FILE "key"
#define HOST_LOCK_FILE "lock"

char *local_host_folder(const char *home, const char *public_key);

/* Makes the key and folder for the host of a team that is about to be created or resumed. */
bool local_host_prepare(const char *home, KeyPair *keys, GError **error);
/* Undoes that, if the team was refused. `daemon` is NULL, or from local_host_start. */
void local_host_discard(const char *home, const char *public_key, Daemon *daemon);

/*
 * Starts it before the team is submitted, so that the run does not depend on `lead` afterwards. It holds
 * back until local_host_await, or until we die.
 */
bool local_host_start(const char *home, const char *public_key, Daemon *daemon, GError **error);
bool local_host_await(Daemon *daemon, GError **error);

/* If not, the team has ended or was made on another machine, or the folder has been removed. */
bool local_host_is_here(const char *home, const char *public_key);
/* It is here, and does not run. */
bool local_host_is_dead(const char *home, const char *public_key);
/* For a live team: starts its host unless that runs, and waits until it is online. */
bool local_host_ensure(const char *home, const char *public_key, GError **error);
/* Waits until the host of an archived team has exited. */
void local_host_await_exit(const char *home, const char *public_key);

/* Checks whether a home's broker is running, and starts it. */
#pragma once

#include "schemas/types.h"

/* What a broker is to remember from this start on. A NULL text leaves that setting as it is. */
typedef struct {
    BrokerListen listen;
    const char *database;
} BrokerSetup;

bool broker_is_running(const char *home);
/* The same, but not while a first broker has yet to make the keys that a client needs. */
bool broker_can_be_reached(const char *home);
/* Whether the broker has exited without having been stopped. */
bool broker_has_crashed(const char *home);
/* Makes a crashed broker count as stopped, so that clients do not restart it. */
void broker_forget_crash(const char *home);

/* Starts a broker if none runs, and waits until it is ready. The error says why it could not start. */
bool broker_ensure(const char *home, GError **error);
/* The same. A broker that runs already does not get the setup. */
bool broker_ensure_with(const char *home, const BrokerSetup *setup, GError **error);
/* Starts a broker without waiting for it. */
void broker_start_detached(const char *home);

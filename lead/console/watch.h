/* Hearing of every change to the client's team, or to one member, and of a lost connection. */
#pragma once

#include "client/client.h"

typedef struct Watch Watch;

/* After an error, which is the broker's refusal, the watch is over. It may not free the watch. */
typedef void (*Changed)(void *data, const Outlook *outlook, const GError *error);

/* Calls back once at the start. Changes that come close together are told as one. `member` may be NULL. */
Watch *watch_new(Client *client, const char *member, Changed changed, void *data);
void watch_free(Watch *watch);

/*
 * Another connection like this one, to one team, that never gives up on the broker. Only closing it takes
 * back its waiting requests, of which the broker allows a connection few.
 */
Client *watch_connect(const Client *like, int64_t team);
/* Calls back whenever client_trouble changes. Returns the id of the source. */
guint watch_connection(Client *client, GSourceFunc changed, void *data);

/* ZeroMQ sockets on the main loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Calls back while a message waits. Remove the returned source before closing the socket. */
guint zsocket_watch(void *socket, GSourceFunc readable, void *data);
bool zsocket_set(void *socket, int option, int value);
/* Before a bind or connect: makes TCP give up on a peer that has vanished, and allows IPv6 if it is named. */
bool zsocket_tune_tcp(void *socket, const char *endpoint);

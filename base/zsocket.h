/* ZeroMQ sockets on the main loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Calls back while a message waits. Remove the returned source before closing the socket. */
guint zsocket_watch(void *socket, GSourceFunc readable, void *data);
bool zsocket_set(void *socket, int option, int value);
/*
 * Call this before a bind or connect. It makes TCP give up on a vanished peer, and allows IPv6 if the
 * endpoint uses it. Of a name's addresses, libzmq tries only one: an IPv4 address or, with `prefers_ipv6`,
 * an IPv6 address if there is any.
 */
bool zsocket_tune_tcp(void *socket, const char *endpoint, bool prefers_ipv6);

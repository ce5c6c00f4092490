/* ZeroMQ sockets on the main loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Calls back while a message waits. Remove the returned source before closing the socket. */
guint zsocket_watch(void *socket, GSourceFunc readable, void *data);
bool zsocket_set(void *socket, int option, int value);

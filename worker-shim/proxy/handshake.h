/*
 * How a sandbox is joined to its proxy, before its program starts.
 *
 * A socket stays in the network in which it was made. So the sandbox's first process makes some, and sends
 * them over the proxy's Unix socket, with a descriptor that says when it has ended. The proxy binds them and
 * accepts on them itself, and answers with the variables to set. Nothing relays inside.
 *
 * The Unix socket stays within the program's reach, so the proxy takes sockets only with a ticket: the name
 * of a file beside the socket, which it then removes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAUNCH_COMMAND "launch"
#define TICKET_VARIABLE "SQUADBUS_PROXY_TICKET"
/* Where a sandbox sees its proxy's socket. */
#define INSIDE_PROXY "/run/squadbus-worker/proxy.sock"

enum {
    /* One is for the proxy. The others are for the ports of `localhost` that are granted, now or later. */
    HANDSHAKE_SOCKETS = 33,
};

typedef struct {
    int pidfd; /* readable once the sandbox has ended */
    int sockets[HANDSHAKE_SOCKETS];
} HandshakeFds;

/* Outside, for each start. The caller frees it. NULL on failure. */
char *handshake_new_ticket(const char *proxy, GError **error);
/* Inside. Does nothing unless the g_malloc'd environment has a ticket. */
bool handshake_join(char ***environment, GError **error);
/* `worker-shim launch PROGRAM...`: joins, and becomes the program. It returns only on failure. */
void handshake_launch(char **argv, GError **error);

/* For the proxy, once the caller's socket is readable. The descriptors are the caller's only if it passes. */
bool handshake_receive(int caller, const char *proxy, HandshakeFds *fds);
/* Tells the sandbox the proxy's port, which lets its program start. */
bool handshake_admit(int caller, int port, GError **error);

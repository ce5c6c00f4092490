/*
 * Connects a sandbox to its proxy, before the sandbox's program starts.
 *
 * A socket stays in the network namespace in which it was created. So the sandbox's first process creates
 * some sockets, and sends them over the proxy's Unix socket together with its own pidfd. The proxy binds
 * them, accepts on them, and answers with the variables to set. No relay runs inside the sandbox.
 *
 * The program can reach the Unix socket too, so the proxy takes sockets only with a ticket. A ticket is the
 * name of a file beside the socket, and the proxy removes that file when the ticket is used.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAUNCH_COMMAND "launch"
#define TICKET_VARIABLE "SQUADBUS_PROXY_TICKET"
/* Where a sandbox sees its proxy's socket. */
#define INSIDE_PROXY "/run/squadbus-worker/proxy.sock"

enum {
    /*
     * One socket is for the proxy. The others are for the ports of `localhost` that are granted, now or
     * later.
     */
    HANDSHAKE_SOCKETS = 33,
};

typedef struct {
    int pidfd; /* readable once the sandbox has ended */
    int sockets[HANDSHAKE_SOCKETS];
} HandshakeFds;

/* Called outside the sandbox, for each start. The caller frees the ticket. Returns NULL on failure. */
char *handshake_new_ticket(const char *proxy, GError **error);
/* Called inside the sandbox. Does nothing unless the g_malloc'd environment has a ticket. */
bool handshake_join(char ***environment, GError **error);
/* `worker-shim launch PROGRAM...`: joins, and becomes the program. It returns only on failure. */
void handshake_launch(char **argv, GError **error);

/* The proxy calls this when the caller's socket is readable. `fds` is filled only if the ticket is valid. */
bool handshake_receive(int caller, const char *proxy, HandshakeFds *fds);
/* Tells the sandbox the proxy's port, which lets its program start. */
bool handshake_admit(int caller, int port, GError **error);

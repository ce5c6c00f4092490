/*
 * The user's login, shared with a sandboxed agent. A refresh voids the old token, so each side must see the
 * other's. A mount cannot do that, as the CLIs replace the file; so the agent has a copy that is kept in
 * step.
 */
#pragma once

#include "schemas/protocol.h"
#include "worker-shim/proxy/allowlist.h"

typedef struct Login Login;

/* `private_folder` is a descriptor, which must stay open. The user's file need not exist. */
Login *login_share(const AgentDescriptor *agent, const char *users_folder, int private_folder,
                   GError **error);
/*
 * Whether the agent may connect to this host now. Its own lock is in its private folder, where nobody else
 * sees it. So a connection to a host that refreshes logins takes the lock in the user's folder, until the
 * new login has reached the user. It is turned away if another process has just refreshed the login, and the
 * agent then finds that in its copy.
 */
Admission login_admit(Login *login, const char *host);
/* Passes on a last refresh, and removes the copy. */
void login_free(Login *login);

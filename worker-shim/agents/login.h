/*
 * Shares the user's login with a sandboxed agent. A refresh voids the old token, so each side must see the
 * other's refresh. A mount cannot do that, because the CLIs replace the file. So the agent has a copy, which
 * is synchronised in both directions.
 */
#pragma once

#include "schemas/protocol.h"
#include "worker-shim/proxy/allowlist.h"

typedef struct Login Login;

/* `private_folder` is a descriptor, which must stay open. The user's login file need not exist. */
Login *login_share(const AgentDescriptor *agent, const char *user_folder, int private_folder, GError **error);
/*
 * Whether the agent may connect to this host now. The agent's own lock is in its private folder, where no
 * other process sees it. So a connection to a host that refreshes logins takes the lock in the user's folder,
 * until the new login has reached the user. The connection is refused if another process has just refreshed
 * the login, and the agent then finds the new one in its copy.
 */
Admission login_admit(Login *login, const char *host);
/* Passes on a last refresh, and removes the copy. */
void login_free(Login *login);

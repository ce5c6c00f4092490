/*
 * The user's login, shared with a sandboxed agent. A refresh voids the old token, so each side must see the
 * other's. A mount cannot do that, as the CLIs replace the file; so the agent has a copy that is kept in
 * step.
 */
#pragma once

#include <glib.h>

typedef struct Login Login;

/* `private_folder` is a descriptor, which must stay open. The user's file need not exist. */
Login *login_share(const char *users_folder, int private_folder, const char *name, GError **error);
/* Passes on a last refresh, and removes the copy. */
void login_free(Login *login);

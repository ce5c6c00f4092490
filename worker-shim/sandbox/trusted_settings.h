/*
 * An agent may edit the project settings in its worktree, but its CLI must use the trusted ones. The CLIs
 * read them once, so for that moment the trusted ones are put into the worktree, and its own are set aside.
 * Unlike a mount, that needs no sandbox, and can be undone while the CLI runs.
 */
#pragma once

#include "schemas/types.h"

/* Does nothing without Confinement.trusted. Nothing else may use the worktree until the next call. */
bool trusted_settings_put_in(const Confinement *confinement, GError **error);
/* Gives the worktree its own settings back. It needs no state, so it also mends what a killed shim left. */
bool trusted_settings_take_out(const char *checkout, GError **error);

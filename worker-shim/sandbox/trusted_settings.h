/*
 * An agent may edit the project settings in its worktree, but its CLI must use the trusted ones. A CLI reads
 * its settings once, so for that moment the trusted ones are put into the worktree and the worktree's own are
 * set aside. Unlike a mount, this needs no sandbox, and can be undone while the CLI runs.
 */
#pragma once

#include "schemas/types.h"

/*
 * Does nothing without Confinement.trusted. Nothing else may use the worktree until the trusted settings are
 * taken out.
 */
bool trusted_settings_put_in(const Confinement *confinement, GError **error);
/* Gives the worktree its own settings back. It needs no state, so it also works after a shim was killed. */
bool trusted_settings_take_out(const char *checkout, GError **error);

/* `lead host tunnels`: the helper process that keeps a reverse tunnel open to each server that needs one. */
#pragma once

#include "lead/core/lead.h"

/*
 * Runs until the broker is stopped or no server needs a tunnel. It returns at once if another process keeps
 * the tunnels already.
 */
bool tunnels_run(Lead *lead, GError **error);

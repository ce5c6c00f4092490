/*
 * Runs a shell, or the agent's own interface, in the member's sandbox for a person on this machine.
 * client/member_terminal.h describes the exchange.
 */
#pragma once

#include "worker-shim/agents/persistent.h"
#include "worker-shim/worker/shim.h"

typedef struct Terminals Terminals;

/* Starts listening. Returns NULL on failure. */
Terminals *terminals_new(Shim *shim, const Assignment *first, GError **error);
/* Call this only once the terminals' processes have ended. */
void terminals_free(Terminals *terminals);
/* Kills every terminal's processes, because the shim is about to exit. */
void terminals_kill(Terminals *terminals);

/* Starts the agent's interface for the takeover that was asked for. INPUT_TAKEOVER follows when it has ended.
 */
void terminals_begin_takeover(Shim *shim);
/* The agent whose interface is open, or NULL. */
Agent *terminals_agent(const Terminals *terminals);

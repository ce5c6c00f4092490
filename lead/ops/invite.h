/* Making the tokens with which hosts, leads and manual workers join. */
#pragma once

#include "base/keypair.h"
#include "lead/cli/invocation.h"

/*
 * A token for a new key, whose public half is the caller's to register. Its address is `address` if that is
 * given, else the broker's own. Only a worker's can do without one, on the broker's machine.
 */
bool enlist(Invocation *lead, Guest kind, const char *address, IssuedInvitation *issued, GError **error);

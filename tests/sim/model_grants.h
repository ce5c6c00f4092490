/* What leads ask to give sandboxes, and what a confined host allows of that. */
#pragma once

#include "tests/sim/world.h"

/* Mostly none. */
Grants any_grants(World *world);
/*
 * Turns the terms into those of a host with no `shell`, which allows the shared grants and not the private
 * ones.
 */
void confine(HostTerms *terms);
bool has_private_grant(Grants grants);

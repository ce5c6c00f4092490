/* Signing a team's result with the user's own git. */
#pragma once

#include "worker-shim/code/depot.h"

/* The user's repository has the result. Its signed copy becomes the team's result, so that later work builds
 * on it. */
bool signing_replace_result(const Depot *depot, ParcelList parcels, const Parcel *result, GError **error);

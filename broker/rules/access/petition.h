/* What a model's lead has asked a person for. The approval keeps the request, and a yes carries it out. */
#pragma once

#include "broker/rules/core/records.h"

/* For an approval that has just been answered. If the request now fails, so does the answer. */
bool petition_decide(Context *ctx, const Approval *approval, GError **error);
/* A shim reads its team's terms once, so a model spawns nobody while they are in question. */
bool petitions_allow_members(Context *ctx, GError **error);

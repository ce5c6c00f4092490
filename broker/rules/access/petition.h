/*
 * A petition is a model's request for a person's approval. The approval stores the request, and a yes carries
 * it out.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Call this when the approval has been answered. If the stored request now fails, the answer fails too. */
bool petition_decide(Context *ctx, const Approval *approval, GError **error);
/*
 * A shim reads its team's settings only once, so a model may spawn no member while a change to those settings
 * awaits approval.
 */
bool petitions_allow_members(Context *ctx, GError **error);

/*
 * The rights of a model as the lead. Its key is a lead's with a patron: the person's key that admitted it. A
 * team's lead agent, which is a member, has a few of these rights through its worker's key.
 */
#pragma once

#include "broker/rules/core/records.h"

/* If the caller is its team's lead agent and the request is one of a lead's that it may make, enters that
 * part. */
bool deputy_takes_over(Context *ctx, Op op);

/*
 * Passes any caller that is no model. What a person could allow is ERROR_BLOCKED: see petition.h. Anything
 * that is not known to be harmless is refused.
 */
bool model_lead_check(Context *ctx, Op op, const void *request, GError **error);
/* The key that a team made by the caller belongs to; NULL for a person. */
const char *caller_as_steward(const Context *ctx);
bool caller_may_see(const Context *ctx, const Team *team);

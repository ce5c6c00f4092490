/*
 * The rights of a model that acts as the lead. Its key is a lead's key with a patron, which is the key of the
 * person who admitted it. A team's lead agent (its `deputy`) is a member, and has a few of these rights
 * through its worker's key.
 */
#pragma once

#include "broker/rules/core/records.h"

/*
 * If the caller is its team's lead agent and may make this request as the lead, enters its team and returns
 * true.
 */
bool deputy_enter_as_lead(Context *ctx, Op op);

/*
 * Accepts any request from a caller that is not a model. From a model it refuses whatever is not known to be
 * harmless. The error is ERROR_BLOCKED if a person could allow the request: see petition.h.
 */
bool model_lead_check(Context *ctx, Op op, const void *request, GError **error);
/*
 * The key that becomes the `steward` of a team that the caller creates. It is NULL if the caller is a person.
 */
const char *caller_as_steward(const Context *ctx);
bool caller_may_see(const Context *ctx, const Team *team);

/* An agent's requests to use a tool, as questions to the lead. */
#pragma once

#include "broker/rules/context.h"

/* After a yes with `always`: allows the same for the whole team, also where it has been asked already. */
void permission_allow_always(Context *ctx, const Approval *approval);

/* Putting a team before the user, who approves, modifies or cancels it. */
#pragma once

#include "lead/run/venture.h"

/* True once it is approved; `venture->request` is then what was last shown. It needs a terminal. */
bool proposal_make(Invocation *lead, Venture *venture, GError **error);

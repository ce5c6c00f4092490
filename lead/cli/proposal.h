/* Putting a team before the user, who approves, modifies or cancels it. */
#pragma once

#include "lead/compose/run_draft.h"

/* True once it is approved; `draft->request` is then what was last shown. It needs a terminal. */
bool proposal_make(Invocation *lead, RunDraft *draft, GError **error);

/* What kind of work a goal asks for, and so which blueprint `lead launch` starts from. */
#pragma once

#include "lead/compose/run_draft.h"

/* In place of run_draft_choose. It sets the type and gives the reason. An unclear goal is asked about. */
bool classify_goal(Invocation *lead, RunDraft *draft, GError **error);

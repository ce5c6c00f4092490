/* From a blueprint to a session: its members, cold and in the user's directory, without its tasks. */
#pragma once

#include "lead/compose/run_draft.h"

/* In place of run_draft_compile. It gives each domain a member, which may be one in reserve. */
bool session_compile(Invocation *lead, RunDraft *draft, GError **error);

/* From a blueprint to a session: its members, cold and in the user's directory, without its tasks. */
#pragma once

#include "lead/run/venture.h"

/* In place of venture_compile. It gives each domain a member, which may be one in reserve. */
bool session_compile(Invocation *lead, Venture *venture, GError **error);

/* `lead view`: one member's transcript, and a line to write to it. */
#pragma once

#include "lead/cli/invocation.h"

/* Returns when the user leaves, the member has ended or the team is archived. */
bool member_screen_run(Invocation *lead, const char *name, GError **error);

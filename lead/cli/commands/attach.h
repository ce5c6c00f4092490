/* The flags of the commands that follow a team that is already there. */
#pragma once

#include "lead/cli/follow.h"

#define ON_BLOCKED_OPTION                                                                                    \
    {                                                                                                        \
        "on-blocked", "exit|wait", "With no terminal, when only an approval can help: exit 6, or wait", 0    \
    }

/* --timeout, --on-blocked and --report. A command may offer only some of them. */
extern const OptionGroup FOLLOW_OPTIONS;

bool follow_flags_read(const Invocation *lead, FollowOptions *options, GError **error);

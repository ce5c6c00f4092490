/* Help, from the commands' descriptors. */
#pragma once

#include "lead/cli/invocation.h"

/* `name` is a command, a family such as "task", or NULL for all. */
bool help_print(Invocation *cli, const char *name, GError **error);

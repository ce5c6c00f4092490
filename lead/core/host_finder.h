/* Asks the invocation's broker which hosts a selector means. */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/core/host_selector.h"

/* For a dry run it starts no broker, and so fails if none runs. */
HostFinder host_finder(Invocation *lead, bool dry_run);

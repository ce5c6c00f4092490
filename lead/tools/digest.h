/* A team's progress in a few sentences, for a lead model. */
#pragma once

#include "lead/invocation.h"

/* How many tasks are done, who is idle, what is ready and who could be shut down. NULL on failure. */
const char *digest_compose(Invocation *lead, const Team *team, GError **error);

/* Telling apart the errors of a model's provider. Agents pass them on with a status, or only as text. */
#pragma once

#include "worker-shim/agents/agent.h"

/* `http_status` is 0 if unknown. Never TROUBLE_NONE. */
Trouble trouble_classify(int64_t http_status, const char *text);
/* The wait that the text names, as in "try again in 20s"; 0 if none. */
int64_t trouble_named_wait(const char *text);

/* ApprovalPrompt after the broker without starting one. */
#pragma once

#include "lead/cli/invocation.h"

/* If the report says that it is running, the invocation is connected to it. */
bool broker_look(Invocation *cli, BrokerReport *report, GError **error);

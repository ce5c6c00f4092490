/* Getting the broker's status without starting a broker. */
#pragma once

#include "lead/cli/invocation.h"

/* If the report says that the broker runs, the command is then connected to it. */
bool broker_look(Invocation *cli, BrokerReport *report, GError **error);

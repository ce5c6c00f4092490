/* What pays for an agent on this machine. Only the names of variables and files are kept, never a secret. */
#pragma once

#include "schemas/types.h"

/* None if the installation lacks them. */
PaymentSigns payment_signs(Arena *arena);
/* Without a host. `whose` is the word before "login" in its detail: "your". */
Payer payment_judge(const PaymentSigns *known, AgentKind agent, const char *whose, Arena *arena);

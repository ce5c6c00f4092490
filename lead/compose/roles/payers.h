/* Whether a login or an API key pays for each agent. Nothing secret is kept or shown. */
#pragma once

#include "lead/core/lead.h"

/* Returns one payer for each agent on each host where a member may run that agent. No broker is started. */
PayerList payers_find(Lead *lead, MemberSpecList members);

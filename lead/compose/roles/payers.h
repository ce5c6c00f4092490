/* Whether a login or an API key pays for each agent. Nothing secret is kept or shown. */
#pragma once

#include "lead/core/lead.h"

/* One for each agent on each host where a member may run it. It starts no broker. */
PayerList payers_find(Lead *lead, MemberSpecList members);

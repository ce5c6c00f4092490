/* Whether a joined host's terms allow a member. The broker asks when it places one, and the host again. */
#pragma once

#include "schemas/protocol.h"

/* Why not, to follow the host's name: "does not allow ...". NULL if they do. */
const char *terms_refusal(const HostTerms *terms, const Charter *charter, const MemberSpec *member,
                          Arena *arena);
/* Whether a lead can run any command there without a sandbox. Such a host has nothing to keep from one. */
bool terms_allow_anything(const HostTerms *terms);
/* Those of these network grants that they allow. */
TextList terms_bound_hosts(const HostTerms *terms, TextList asked, Arena *arena);
bool terms_allow_agent(const HostTerms *terms, const char *agent);
bool terms_equal(const HostTerms *first, const HostTerms *second);

/*
 * Whether a joined host's terms allow a member. The broker checks when it places the member, and the host
 * checks again.
 */
#pragma once

#include "schemas/protocol.h"

/*
 * Returns NULL if the terms allow the member, or else a reason to follow the host's name: "does not allow
 * ...".
 */
const char *terms_refusal(const HostTerms *terms, const Charter *charter, const MemberSpec *member,
                          Arena *arena);
/*
 * Whether a lead can run any command on the host without a sandbox. Limits on grants would protect nothing
 * there.
 */
bool terms_allow_anything(const HostTerms *terms);
/* Returns the requested network grants that the terms allow. */
TextList terms_allowed_network(const HostTerms *terms, TextList requested, Arena *arena);
bool terms_allow_agent(const HostTerms *terms, const char *agent);
bool terms_equal(const HostTerms *first, const HostTerms *second);

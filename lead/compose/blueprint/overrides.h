/* What flags and --member make of a blueprint's member: for the compiler, and for a draft, which must agree.
 */
#pragma once

#include "client/settings.h"

/* A member keeps its own role and briefing. A `shell` member has no use for what concerns agents. */
MemberSettings override_with_flags(const MemberSettings *own, MemberSettings flags, Arena *arena);
/* Whether the flags ask for the members that are `on_request`. */
bool override_names_agent(const MemberSettings *flags);

/* The FIELD of --member NAME.FIELD=VALUE, in any spelling. NULL if there is none. */
const Field *override_find_field(const char *key, GError **error);
/* A list is replaced, and not added to. */
bool override_field(BlueprintMember *member, const Field *field, const char *text, Arena *arena,
                    GError **error);

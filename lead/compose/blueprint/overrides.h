/*
 * How flags and --member change a blueprint's member. The compiler and the team editor share this, because
 * they must agree.
 */
#pragma once

#include "client/settings.h"

/* A member keeps its own role and briefing. A `shell` member ignores the flags that concern agents. */
MemberSettings override_with_flags(const MemberSettings *written, MemberSettings flags, Arena *arena);
/* Whether the flags ask for the members that are `on_request`. */
bool override_names_agent(const MemberSettings *flags);

/*
 * Finds the FIELD of --member NAME.FIELD=VALUE, ignoring case and reading '-' as '_'. Returns NULL if it is
 * unknown.
 */
const Field *override_find_field(const char *key, GError **error);
/* A list is replaced, and not added to. */
bool override_field(BlueprintMember *member, const Field *field, const char *text, Arena *arena,
                    GError **error);

/*
 * How flags and --member change a blueprint's member. The compiler and the team editor share this, because
 * they must agree.
 */
#pragma once

#include "client/settings.h"

/* A member keeps its own role and briefing. A `shell` member ignores the flags that concern agents. */
MemberSettings override_with_flags(const MemberSettings *own, MemberSettings flags, Arena *arena);
/* Whether the flags ask for the members that are `on_request`. */
bool override_names_agent(const MemberSettings *flags);

/* The FIELD of --member NAME.FIELD=VALUE, in any spelling. NULL if there is none. */
const Field *override_find_field(const char *key, GError **error);
/* A list is replaced, and not added to. */
bool override_field(BlueprintMember *member, const Field *field, const char *text, Arena *arena,
                    GError **error);

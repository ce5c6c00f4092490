/* What the dashboard shows of a session. */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/render/listing.h"

/* Its members, with their context, compactions, relays and tokens. */
extern const RecordFormat SESSION_MEMBER_FORMAT;

/* The invocation is pinned to the team. */
bool session_status_gather(Invocation *lead, const Team *team, MemberList members, SessionStatus *status,
                           GError **error);
void session_status_print(const Screen *screen, const Team *team, const SessionStatus *status);

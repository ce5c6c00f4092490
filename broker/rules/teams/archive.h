/* Resuming and purging an archived team, and archiving the live teams of a restored store. */
#pragma once

#include "broker/rules/core/walk.h"

/* Makes the current team live again. Its members become cold, and its tasks stay as they are. */
bool team_reopen(Context *ctx, const char *host_key, const char *host_name, GError **error);

/* These visit a task of a resumed team, a row of a purged team, and then that team's own record. */
WalkAction archive_visit_to_reopen, archive_visit_to_delete, archive_visit_to_erase;

/* Resuming and purging an archived team, and archiving the live teams of a restored store. */
#pragma once

#include "broker/rules/core/records.h"

/* Makes the current team live again. Its members become cold, and its tasks stay as they are. */
bool team_reopen(Context *ctx, const char *host_key, const char *host_name, GError **error);

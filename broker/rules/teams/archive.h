/* What can be done with an archived team, and how a restored store's teams become archived. */
#pragma once

#include "broker/rules/core/records.h"

/* Makes it live again, with its members cold and its tasks as they are. */
bool team_reopen(Context *ctx, const char *host_key, const char *host_name, GError **error);

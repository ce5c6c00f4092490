/* What a lead sets on a joined host: its labels, and whether it is draining. */
#pragma once

#include "broker/rules/core/records.h"

/* Returns the joined host with a name that a caller gave, or NULL with an error. */
Host *host_find(Context *ctx, const char *name, GError **error);
bool labels_check(PairList labels, GError **error);

/* What a lead sets on a joined host: its labels, and whether it is draining. */
#pragma once

#include "broker/rules/core/records.h"

/* Looks up a name that a caller gave. */
Host *host_find(Context *ctx, const char *name, GError **error);
bool labels_check(PairList labels, GError **error);

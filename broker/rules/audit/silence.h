/*
 * A silence keeps checks from raising alerts. It ends by the wall clock, so it also runs out while the broker
 * is stopped.
 */
#pragma once

#include "broker/rules/core/records.h"

bool silence_covers(Context *ctx, const char *check, const char *host);

/* A glob may hold `*` and `?`, and letter case does not matter. */
bool host_name_matches(Context *ctx, const char *glob, const char *host);
/* A check's first word is enough, so `log` matches `log /var/log/syslog`. */
bool check_name_matches(Context *ctx, const char *glob, const char *check);

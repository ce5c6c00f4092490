/* Silences. They end by the time of day, so the time during which the broker is stopped counts too. */
#pragma once

#include "broker/rules/core/records.h"

bool silence_covers(Context *ctx, const char *check, const char *host);

/* A glob may hold `*` and `?`, and letter case does not matter. */
bool host_name_matches(Context *ctx, const char *glob, const char *host);
/* A check's first word is enough, so `log` matches `log /var/log/syslog`. */
bool check_name_matches(Context *ctx, const char *glob, const char *check);

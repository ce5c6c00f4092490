/*
 * The scheduler. After it has run, no idle member has a task that it could claim, and no member that is
 * needed stays cold while its host has room or could make room by parking another.
 */
#pragma once

#include "broker/rules/core/records.h"

void schedule(Context *ctx);

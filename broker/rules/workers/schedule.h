/*
 * Who works on what. After it, no idle member has a task that it could claim, and no member that is needed
 * stays cold while its host has room or can make some.
 */
#pragma once

#include "broker/rules/core/records.h"

void schedule(Context *ctx);

/* Who may send which request, and which team a request is for. */
#pragma once

#include "broker/rules/core/records.h"

/* Identifies the caller, checks its rights, and enters the team if the request is for one. */
bool access_check(Context *ctx, const OpType *op, GError **error);

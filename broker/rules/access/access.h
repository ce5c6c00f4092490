/* Keys, who holds them, and what they may ask. */
#pragma once

#include "broker/rules/core/records.h"

/* Finds the caller and, where the request names one, the team. */
bool access_check(Context *ctx, const OpType *op, GError **error);

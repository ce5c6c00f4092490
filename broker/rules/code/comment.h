/* Comments on a team's work, which wait in the broker until the lead hands them out. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds fixes for those of the comments that still wait. `to` may name the member that gets them all. */
bool comments_hand_out(Context *ctx, IntList comments, const char *to, GError **error);

/* Finding a seat for an agent, within its host's and its team's limit, by parking another if need be. */
#pragma once

#include "broker/rules/context.h"

/*
 * Starts a cold or parked member, for the lane's tasks unless that is NULL, or records why it cannot be.
 * Only one that `has_work` may take another's seat.
 */
bool member_wake(Context *ctx, Member *member, const Lane *lane, bool has_work);
/* For a seated member that could now be parked: has those who may be waiting for its seat look again. */
void seat_offer(Context *ctx, const Member *member);

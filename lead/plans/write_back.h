/* Writing a team's results to the AA-MA task that it came from, by following its events from a cursor. */
#pragma once

#include "lead/core/lead.h"

typedef struct WriteBack WriteBack;

/*
 * Follows the events whenever the default main context runs, and prints nothing. NULL if the team came from
 * no AA-MA task. The lead must be pinned to the team.
 */
WriteBack *write_back_begin(Lead *lead, const TeamView *team);
/*
 * Frees the write-back, which may be NULL. With `catch_up` it first writes all that is left, asks about steps
 * that the user changed, and notes what it could not write.
 */
void write_back_end(WriteBack *write_back, bool catch_up);

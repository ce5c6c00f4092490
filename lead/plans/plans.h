/* Plans as input: a master plan, or an AA-MA task, takes the place of a blueprint's members and tasks. */
#pragma once

#include "lead/run/venture.h"

/*
 * Between venture_choose and venture_compile. It follows --plan-file and --aa-ma, and gives a venture with no
 * goal that of the plan. With neither, it only adds a reason if an AA-MA task is there.
 */
bool plans_apply(Invocation *lead, Venture *venture, GError **error);
/* In its place, for a session: the plan as a briefing, which is a template. NULL if none is asked for. */
bool plans_read_out(Invocation *lead, Venture *venture, const char **briefing, GError **error);

/* Whether --plan-file or --aa-ma is set. */
bool plans_are_asked_for(const Venture *venture);
/* Of the AA-MA task that --aa-ma names, or of the only one. NULL if there is none, or it cannot be read. */
const char *plans_active_milestone(Invocation *lead, const Venture *venture);

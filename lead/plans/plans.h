/* Plans as input: a master plan, or an AA-MA task, takes the place of a blueprint's members and tasks. */
#pragma once

#include "lead/compose/run_draft.h"

/*
 * Between run_draft_choose and run_draft_compile. It follows --plan-file and --aa-ma, and gives a draft with
 * no goal that of the plan. With neither, it only adds a reason if an AA-MA task is there.
 */
bool plans_apply(Invocation *lead, RunDraft *draft, GError **error);
/* In its place, for a session: the plan as a briefing, which is a template. NULL if none is asked for. */
bool plans_read_out(Invocation *lead, RunDraft *draft, const char **briefing, GError **error);

/* Whether --plan-file or --aa-ma is set. */
bool plans_are_asked_for(const RunDraft *draft);
/* Of the AA-MA task that --aa-ma names, or of the only one. NULL if there is none, or it cannot be read. */
const char *plans_active_milestone(Invocation *lead, const RunDraft *draft);

/* The report of a team, computed from its records. It holds findings, but not the tasks themselves. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    IntList tasks; /* the tasks to report on; all of them if empty */
    /* The tasks can go no further, so they get an outcome although the team may be live. */
    bool settled;
    const char *into; /* the user's branch that the result has just been merged into */
    TextList gained;  /* the files that the merge changed in that branch */
} ReportScope;

/* The lead must be pinned to the team. The report lives in its arena. */
bool report_compute(Lead *lead, const TeamView *team, const ReportScope *scope, Report *report,
                    GError **error);
/* The exit status for the report, which is STATUS_DONE while the team is still running. */
ExitStatus report_status(const Report *report);

/* Reads the report's tasks from the broker again, whole, a page at a time. */
bool report_visit_tasks(Lead *lead, const Report *report, Visit visit, void *data, GError **error);

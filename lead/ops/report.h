/* The report of a team, computed from its records. It holds findings, but not the tasks themselves. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    IntList tasks; /* only these; all if empty */
    /* The tasks can go no further, so they get an outcome although the team may be live. */
    bool settled;
    const char *into; /* the branch of the user's that the result has just been merged into */
    TextList gained;  /* and the files that changed there */
} ReportScope;

/* The lead must be pinned to the team. The report lives in its arena. */
bool report_compute(Lead *lead, const TeamView *team, const ReportScope *scope, Report *report,
                    GError **error);
/* STATUS_DONE while the team is running. */
ExitStatus report_status(const Report *report);

/* Reads the report's tasks from the broker again, whole, a page at a time. */
bool report_visit_tasks(Lead *lead, const Report *report, Visit visit, void *data, GError **error);

/* The agents' questions to the lead, for a report. */
#pragma once

#include "lead/core/lead.h"

/* Fills in `report->questions`, for the tasks that the report covers. */
bool report_add_questions(Lead *lead, Report *report, GError **error);

/* What a check of an audit found. Its exit code and output follow the Monitoring Plugins convention. */
#pragma once

#include "schemas/types.h"

/* The default schedules: of an audit with --quiet, and of any other. */
#define SCHEDULE_CRON "cron"
#define SCHEDULE_MANUAL "manual"

/* Returns SEVERITY_UNKNOWN unless the task completed with an exit code. */
Severity task_severity(const Task *task);
/* Whether a finding of this severity fails the run, unless it is excused. */
bool severity_is_problem(Severity severity, FailOn threshold);

/* Builds the finding of a check that has ended, in the arena. The host is NULL if the check never ran. */
Finding finding_of(const Task *task, Arena *arena);

/* What the check of an audit found, by the monitoring plugins' convention for exit codes. */
#pragma once

#include "schemas/types.h"

/* SEVERITY_UNKNOWN unless the task completed with an exit code. */
Severity task_severity(const Task *task);

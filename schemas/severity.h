/* The severity of an audit's check, which follows the Monitoring Plugins convention for exit codes. */
#pragma once

#include "schemas/types.h"

/* Returns SEVERITY_UNKNOWN unless the task completed with an exit code. */
Severity task_severity(const Task *task);

#include "schemas/severity.h"

#include "schemas/protocol.h"

Severity task_severity(const Task *task)
{
    if (task->status != TASK_COMPLETED || !task->end.exit_code.set)
        return SEVERITY_UNKNOWN;
    switch (task->end.exit_code.value) {
    case 0:
        return SEVERITY_OK;
    case CHECK_WARNING:
        return SEVERITY_WARNING;
    case 2:
        return SEVERITY_CRITICAL;
    case CHECK_SKIPPED:
        return SEVERITY_SKIPPED;
    default:
        return SEVERITY_UNKNOWN;
    }
}

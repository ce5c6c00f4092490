/* The history of audits: one list of what has changed, for all hosts and schedules. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds the finding of a check that has ended, and drops the oldest entry if the history is full. */
void history_add(Context *ctx, const Task *task, const char *schedule, Severity previous);

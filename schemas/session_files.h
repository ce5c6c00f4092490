/* The files of the scratchpad that squadbus itself keeps. The patterns take a member's name or a task's id.
 */
#pragma once

#include <inttypes.h>

#define FOCUS_FILE "context.md"
#define DECISIONS_FILE "decisions.jsonl"
#define ERRORS_FILE "errors.md"
#define TASK_NOTE_PATTERN "tasks/task-%03" PRId64 ".md"
#define RELAY_NOTE_PATTERN "relay/%s.md"
#define SUMMARY_PATTERN "summary/%s.md"

#define RELAY_NOTE_WORDS 500

/* The changes that write-back makes, on texts in memory. Every other byte stays as it is. */
#pragma once

#include "lead/plans/aama.h"

/*
 * Returns the file's text with the step's status set, and with `entry`, unless NULL, added to the step's
 * Result Log. The result's `data` is NULL if the edit would also change the list of steps or another status.
 */
Span aama_settle(const TasksFile *tasks, const Step *step, StepStatus status, const char *entry,
                 Arena *arena);
/* Whether the step already has this status and this entry. */
bool aama_is_settled(const Step *step, StepStatus status, const char *entry);

/*
 * Returns the text with `lines` appended in the text's own line ends, unless it has them already. A block is
 * put after an empty line.
 */
Span log_append(Span text, const char *lines, bool is_block, Arena *arena);
/* Makes an agent's text fit on one line, and escapes whatever would open an HTML tag or comment. */
const char *log_words(const char *text, Arena *arena);

/* The changes that write-back makes, on texts in memory. Every other byte stays as it is. */
#pragma once

#include "lead/plans/aama.h"

/*
 * The file with that status for the step, and with `entry`, unless NULL, added to its Result Log. Its `data`
 * is NULL if the file would then have other steps, or other statuses than that.
 */
Span aama_settle(const TasksFile *tasks, const Step *step, StepStatus status, const char *entry,
                 Arena *arena);
/* Whether aama_settle has been done. */
bool aama_is_settled(const Step *step, StepStatus status, const char *entry);

/*
 * Returns the text with `lines` appended in the text's own line ends, unless it has them already. A block is
 * put after an empty line.
 */
Span log_append(Span text, const char *lines, bool is_block, Arena *arena);
/* Makes an agent's text fit into one line, in which it cannot open a comment. */
const char *log_words(const char *text, Arena *arena);

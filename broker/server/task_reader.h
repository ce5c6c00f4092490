/*
 * Reads the tasks of a large request a slice at a time, and turns them into parts for `upload_put`. It never
 * holds more than one part of decoded tasks. It touches no store, so it refuses only what is wrong in the
 * request itself, such as a cycle.
 */
#pragma once

#include "broker/rules/core/command.h"

typedef struct TaskReader TaskReader;

/* Whether the request adds tasks, and is too large for one slice. */
bool task_reader_is_needed(const Command *command);

/* The command's body must outlast the reader. */
TaskReader *task_reader_new(const Command *command);
void task_reader_free(TaskReader *reader);

bool task_reader_is_done(const TaskReader *reader);
/* Does one slice of the reading. The part lives in the arena, and may be empty. */
bool task_reader_next(TaskReader *reader, StagedPart *part, Arena *arena, GError **error);

/* These two are for a reader that is done. The first gives the request with only samples: see StagedTasks. */
Bytes task_reader_sampled_body(const TaskReader *reader);
int64_t task_reader_count(const TaskReader *reader);

/* These checks keep the graph of tasks free of cycles. */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Whether each of the tasks or joins could wait for each of the blockers without closing a cycle. A search
 * that does not fit in the slice does not return: see command_try_again.
 */
bool graph_check_edges(Context *ctx, IntList tasks, IntList blockers, GError **error);
/* Whether the edges that new tasks have among themselves are valid and close no cycle. */
bool graph_check_batch(Context *ctx, NewTaskList tasks, GError **error);

/* The lead's inbox. Mail is marked read only once its reader has it. */
#pragma once

#include "lead/cli/invocation.h"

/*
 * Appends the unread messages. With `wait`, if there is none, it waits for one until the team is archived,
 * or fails with ERROR_TIMEOUT after `timeout` unless that is 0. It pins the team.
 */
bool inbox_fetch(Invocation *lead, bool wait, int64_t timeout, MessageList *unread, GError **error);
bool inbox_mark_read(Invocation *lead, MessageList shown, GError **error);

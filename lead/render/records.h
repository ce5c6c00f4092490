/* How a person sees the broker's records. */
#pragma once

#include "lead/render/listing.h"
#include "schemas/types.h"

extern const RecordFormat HISTORY_FORMAT, SILENCE_FORMAT;
extern const RecordFormat HOST_FORMAT, HOST_INSTALL_FORMAT, INVITATION_FORMAT;
extern const RecordFormat TASK_FORMAT, MEMBER_FORMAT, TEAM_FORMAT, LOCK_FORMAT, STATE_FILE_FORMAT;
/* MESSAGE_FORMAT has a row for each message. FULL_MESSAGE_FORMAT shows each whole text. */
extern const RecordFormat MESSAGE_FORMAT, FULL_MESSAGE_FORMAT;
extern const RecordFormat APPROVAL_FORMAT;

/* The task's status, with "stuck" or "blocked" in place of "pending" where that applies. */
const char *task_standing(const Task *task, Style *style);
/* Prints all that is known about one task. `output_file` may be NULL. */
void task_print(const Screen *screen, const Task *task, const char *output_file);
/* Prints a line such as "Added task 3: Fix the parser", or the task as JSON. */
void task_print_outcome(Screen *screen, const char *verb, const Task *task);

Style member_style(const Member *member);
/* The team's state, or its outcome once it is archived. */
const char *team_standing(const Team *team, Style *style);

/* Returns the name of the message's type, or NULL for a plain message. */
const char *message_kind(const Message *message);
/* Prints a line for each message that was just sent. Fails if one of them bounced. */
bool receipts_print(const Screen *screen, MessageList sent, GError **error);
/* Says what the answer to an approval leads to, or prints the approval as JSON. */
void approval_print_outcome(Screen *screen, const Approval *approval);

/* Prints the event on one line. */
void event_print(const Screen *screen, const Event *event);

/* The proposal's lines on gates, sandboxes, spending and the like. An empty label continues the line above.
 */
Summary preview_terms(const DryRun *preview, Arena *arena);
/* Prints a team that is proposed, or that a dry run would create. */
void preview_print(const Screen *screen, const DryRun *preview, Arena *arena);

Style severity_style(Severity severity);

/* Messages and approvals. */
#pragma once

#include "lead/core/lead.h"

/* Sends a message. This takes one round trip if the home has local hosts and they all run. */
bool lead_send(Lead *lead, const MessageSend *request, MessagePage *sent, GError **error);
/*
 * Warns the user after a message to a member that has completed its task, because what a member changes
 * outside a task is saved but not merged. It always returns true.
 */
bool lead_warn_if_task_done(Lead *lead, const char *name);
/* Waits until each message is read or has bounced, and updates its state. `timeout` is 0 for none. */
bool lead_await_receipts(Lead *lead, MessageList sent, int64_t timeout, GError **error);

/*
 * Appends the lead's unread messages. With `wait`, if there is none, it waits for one until the team is
 * archived, or fails with ERROR_TIMEOUT after `timeout` unless that is 0. It pins the team.
 */
bool lead_read_inbox(Lead *lead, bool wait, int64_t timeout, MessageList *unread, GError **error);
/* Call this only once the reader has the messages, so that a crash loses none. */
bool lead_mark_read(Lead *lead, MessageList shown, GError **error);

/*
 * Answers an approval. Approving a model's command first runs the TaskCreated hooks. Approving a merge into a
 * branch also performs it, which may take as long as the gates.
 */
bool lead_decide(Lead *lead, const ApprovalDecide *request, Approval *approval, GError **error);
/*
 * Answers an agent's question with a text or an option's number. A note tells the user if the task that asked
 * has ended meanwhile.
 */
bool lead_answer(Lead *lead, int64_t id, const char *text, Approval *question, GError **error);
/* Opens an approval for something that a model wants and only a person may allow. It pins the team. */
bool lead_petition(Lead *lead, Petition petition, TeamView *team, Approval *approval, GError **error);

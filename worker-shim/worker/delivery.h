/* Tracks what a persistent agent is told in a turn, and which of the messages its model has read. */
#pragma once

#include "worker-shim/worker/prompt.h"
#include "worker-shim/worker/shim.h"

/* These give the agent a prompt, or add to its running turn. Both include the messages that are waiting. */
void delivery_prompt(Shim *shim, Nudge nudge);
void delivery_steer(Shim *shim);
/* Adds the briefing to the running turn, if the agent can take it there. */
void delivery_brief_again(Shim *shim);
/* These are callbacks of the AgentListener. Their data is the shim. */
void delivery_on_kept(void *data, int64_t ticket);
void delivery_on_answered(void *data);
/* Notes how many tools the agent has running. Call it before the state machine is told. */
void delivery_on_working(Shim *shim, int64_t tools);
/*
 * Takes messages for a ReadInbox in a running turn. They stay unread until a request to the model holds them.
 */
Delivery delivery_fetch(Shim *shim);
/* This is the callback of the ReadInbox call's McpReceipt. Its data is the shim. */
void delivery_on_sent(void *data, int64_t ticket);
/* An agent that completes its task shows that it has read what it was given, even if it has said nothing. */
void delivery_on_completing(Shim *shim);

/* Whether the agent holds messages that its model has yet to read. */
bool delivery_has_unread(const Shim *shim);
/*
 * Call this when the agent has gone idle. It puts the unread messages back in the inbox, and returns whether
 * the turn's prompt had any of them. They start another turn, whose prompt only refers to those that the
 * agent has kept. If the agent has `forgotten` the turn, its next prompt repeats the messages that it had
 * read.
 */
bool delivery_requeue_unread(Shim *shim, bool forgotten);

/* Tells the broker that a turn begins, or only that `messages` keep a turn going. */
void delivery_report(Shim *shim, MessageList messages, bool begins_turn);

/* What an agent that converses is told in a turn, and which of it its model has read. */
#pragma once

#include "worker-shim/worker/prompt.h"
#include "worker-shim/worker/shim.h"

/* The turn's first prompt, or one that follows it. Each takes along the messages that wait. */
void delivery_prompt(Shim *shim, Nudge nudge);
void delivery_steer(Shim *shim);
/* Adds the briefing to the running turn, if the agent can take it there. */
void delivery_brief_again(Shim *shim);
/* For the AgentListener, whose data is the shim. */
void delivery_on_kept(void *data, int64_t ticket);
void delivery_on_answered(void *data);
/* The agent has this many tools running. Call it before the machine is told. */
void delivery_on_working(Shim *shim, int64_t tools);
/* For a model's ReadInbox in a running turn. The messages stay unread until a request has carried them. */
Delivery delivery_fetch(Shim *shim);
/* For the McpReceipt of that call, whose data is the shim. */
void delivery_on_sent(void *data, int64_t ticket);
/* An agent that completes its task shows that it has read what it was given, even if it has said nothing. */
void delivery_on_completing(Shim *shim);

/* Whether the agent holds messages that its model has yet to read. */
bool delivery_is_under_way(const Shim *shim);
/*
 * When the agent has gone idle: puts those back in the inbox, and returns whether its prompt itself had any.
 * Those that it has kept call for a turn like any other, whose prompt only points to them.
 * If it has forgotten the turn, its next prompt repeats what it had read.
 */
bool delivery_take_back(Shim *shim, bool forgotten);

/* Tells the broker that a turn begins, or only that `messages` keep one going. */
void delivery_report(Shim *shim, MessageList messages, bool begins_turn);

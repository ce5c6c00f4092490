/* Messages, from the moment that they are stored until they are read or have bounced. */
#pragma once

#include "broker/rules/core/inbox.h"

/* Numbers, stamps and stores the draft, and puts it in its recipient's inbox. */
Message *mail_post(Context *ctx, Message draft);
/* Only stores the draft. The caller then passes it to mail_enqueue or mail_bounce. */
Message *mail_store(Context *ctx, Message draft);
void mail_enqueue(Context *ctx, Message *message);
/* If `notify_sender` is set, the sender also gets a message about the bounce. */
void mail_bounce(Context *ctx, Message *message, const char *reason, bool notify_sender);

void mail_notify_lead(Context *ctx, const char *text);
void mail_mark_read(Context *ctx, int64_t id);
/* Returns why this member cannot receive messages, or NULL if it can. */
const char *mail_why_undeliverable(Context *ctx, const Member *member);
/* Whether the member has mail that is worth starting its agent for. */
bool mail_should_start_member(Context *ctx, const Member *member);
/* Bounces the unread and held messages of a member that has ended. */
void mail_bounce_all(Context *ctx, const Member *member);

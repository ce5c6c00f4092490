/* The messages that have reached the shim, and that its agent has not been shown. */
#pragma once

#include "client/client.h"
#include "schemas/names.h"
#include "worker-shim/worker/machine.h"

/* A lead agent also gets messages with a `request_id`, but those come from members. */
static inline bool message_answers_question(const Message *message)
{
    return message->request_id && message->type == MAIL_MESSAGE && name_is_lead(message->from);
}

typedef struct Inbox Inbox;

Inbox *inbox_new(Client *client, void (*arrived)(void *data), void *data);
void inbox_free(Inbox *inbox);

MailSummary inbox_summary(const Inbox *inbox);

typedef enum {
    TAKE_ALL,
    /*
     * The messages before any shutdown request. Answers to plans stay in the inbox, because they come with
     * the task's next turn.
     */
    TAKE_FOR_TURN,
    /* All but the answers to plans. */
    TAKE_FOR_STEERING,
    /* The messages that start no turn: shutdown requests and answers to plans. */
    TAKE_WITHOUT_TURN,
} MailSelection;

/* Removes about a page of messages, oldest first. They stay unread until inbox_receipt. */
MessageList inbox_take(Inbox *inbox, MailSelection which, Arena *arena);
/* Removes the answer to the agent's question, or the notice that none came. Returns NULL if there is neither.
 */
const Message *inbox_take_reply(Inbox *inbox, int64_t question, Arena *arena);
/* Returns messages that were taken and never read to the front of the inbox. */
void inbox_put_back(Inbox *inbox, MessageList messages);
void inbox_receipt(Inbox *inbox, MessageList messages, Receipt state);

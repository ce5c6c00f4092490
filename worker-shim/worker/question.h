/*
 * Puts the agent's questions to the lead, and waits for the answers. An answer is a message, so one that
 * comes after the wait has ended reaches the agent like any other message.
 */
#pragma once

#include "worker-shim/worker/shim.h"

/* Gives the questions back with their outcomes. Returns false if the agent no longer waits for them. */
typedef bool (*QuestionsSettled)(void *data, int64_t id, AgentQuestionList questions);

typedef struct {
    AgentQuestionList questions;
    int64_t timeout; /* 0 to wait until the broker withdraws the questions */
    QuestionsSettled settled;
    void *data;
    int64_t id;
} QuestionRequest;

/* The wait also ends when any other message arrives, so that the agent can read that message. */
void questions_ask(Shim *shim, QuestionRequest request);
/* The AgentListener calls this for the agent's own tools for asking, with the shim as its data. */
void questions_on_asked(void *data, int64_t id, AgentQuestionList questions);
/* Call it when mail has arrived, before the state machine is told. */
void questions_on_mail(Shim *shim);
/* Ends the waits, at the end of a turn. The questions stay open. */
void questions_drop(Shim *shim);

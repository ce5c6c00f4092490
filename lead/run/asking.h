/*
 * Shows the open approvals while a team is followed and, on a terminal, asks for each answer in turn. The
 * terminal stays in its line mode, and what was typed before a question appeared is no answer to it.
 */
#pragma once

#include "lead/run/ticker.h"

typedef struct Asking Asking;
/* Called when a question has left the screen, before the next one comes. */
typedef void (*AskingEnded)(void *data);

/* `ticker` may be NULL. It, `screen` and `team` must outlive the result. */
Asking *asking_new(Client *client, const Screen *screen, Ticker *ticker, const TeamView *team,
                   AskingEnded ended, void *data);
void asking_free(Asking *asking);

void asking_take_event(Asking *asking, const Event *event);
/* These take NULL too. Whether a question is on the screen, which other output would break into. */
bool asking_is_waiting(const Asking *asking);
/* Around output that cannot wait for the answer. */
void asking_interrupt(Asking *asking);
void asking_resume(Asking *asking);

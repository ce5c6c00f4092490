/*
 * Carries out what the user asks for in the console or in `lead view`. Each action calls an operation of
 * lead/ops in a child process, so that hooks and slow starts never freeze the screen.
 */
#pragma once

#include "lead/core/lead.h"
#include "lead/render/screen.h"

typedef struct {
    ActionJob job;
    bool in_order; /* it starts only when the earlier actions that are `in_order` have ended */
    /* These are only passed to the callback, which offers the text again if the action fails. */
    const char *typed;
    int typed_field;
} Action;

typedef struct ActionQueue ActionQueue;

/* `message` tells the user the outcome, whether or not `error` is set. */
typedef void (*ActionEnded)(void *data, const Action *action, const char *message, const GError *error);

ActionQueue *action_queue_new(ActionEnded ended, void *data);
/* Waits for the actions that have not ended, prints their failures instead of calling back, and frees the
 * queue. */
void action_queue_finish(ActionQueue *queue);
/* Copies the action. */
void action_queue_add(ActionQueue *queue, int64_t team, Action action);

/*
 * Runs in the child process. It calls the job's operation, and writes the outcome. A job's `command` is left
 * to the caller.
 */
bool action_perform(Lead *lead, const ActionJob *job, Screen *screen, GError **error);

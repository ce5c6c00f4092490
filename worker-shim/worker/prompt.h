/* What an agent is told, from the templates in prompts/. Whatever others wrote is quoted. */
#pragma once

#include "worker-shim/worker/machine.h"

typedef struct {
    const Assignment *assignment;
    const Charter *charter;
    const char *workspace;
    const Turn *turn;
    MessageList messages;
    const char *veto; /* for PURPOSE_KEEP_WORKING */
} PromptFacts;

/* NULL if a template cannot be read. */
const char *prompt_compose(const PromptFacts *facts, Arena *arena, GError **error);

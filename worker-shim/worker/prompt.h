/* What an agent is told, from the templates in prompts/. Whatever others wrote is quoted. */
#pragma once

#include "worker-shim/worker/machine.h"

/* Why a prompt follows another within a turn. */
typedef enum {
    NUDGE_NONE,
    NUDGE_REMIND,
    NUDGE_ASK_STATUS,
} Nudge;

/* What a prompt quotes from the scratchpad. Any text may be NULL. */
typedef struct {
    const char *focus, *domain_note; /* `domain_note` is a path */
    const char *relay_note, *summary;
    bool takes_over; /* the previous agent left no relay note */
    const char *last_task_note;
} ScratchpadExcerpt;

typedef struct {
    const Assignment *assignment;
    const Charter *charter;
    const char *workspace;
    const Turn *turn;
    MessageList messages;
    const char *veto; /* for PURPOSE_KEEP_WORKING */
    const char *setup_failure;
    bool has_own_network;
    ScratchpadExcerpt excerpt;

    /* A persistent agent is not told again what it knows. */
    bool is_briefed, knows_task, was_taken_over;
    Nudge nudge;
    const char *refusal;
    /* A turn that was cut short may leave messages of either kind. */
    MessageList repeated; /* the model read these, but the agent has dropped them from its conversation */
    int64_t last_unread;  /* the last message that is in the conversation, and that no model has read; or 0 */
} PromptFacts;

/* These return NULL if a template cannot be read. */
const char *prompt_compose(const PromptFacts *facts, Arena *arena, GError **error);
/* Tells an agent what its own compaction should keep. */
const char *prompt_compose_advice(const ScratchpadExcerpt *excerpt, Arena *arena, GError **error);
const char *prompt_compose_mid_turn(MessageList messages, int64_t last_unread, Arena *arena, GError **error);
/* Composes the briefing alone, for a turn that is running. */
const char *prompt_compose_briefing(const PromptFacts *facts, Arena *arena, GError **error);

/*
 * Shows the open approvals while a team is followed. On a terminal it asks for each answer in turn. The
 * terminal stays in line mode, and anything that was typed before a question appeared is discarded.
 */
#pragma once

#include "lead/cli/status_lines.h"
#include "lead/core/lead.h"

typedef struct ApprovalPrompt ApprovalPrompt;
/* Called when a question has left the screen, before the next one comes. */
typedef void (*ApprovalPromptEnded)(void *data);

/* `only_kind` is unset to show every kind. `status_lines` may be NULL. `status_lines`, `screen` and `team`
 * must outlive the result. */
ApprovalPrompt *approval_prompt_new(Lead *lead, const Screen *screen, StatusLines *status_lines,
                                    const TeamView *team, ApprovalKind only_kind, ApprovalPromptEnded ended,
                                    void *data);
void approval_prompt_free(ApprovalPrompt *prompt);

void approval_prompt_handle_event(ApprovalPrompt *prompt, const Event *event);
/*
 * Whether a question is on the screen, which other output would break into. */
bool approval_prompt_is_waiting(const ApprovalPrompt *prompt);
/* Call these before and after output that cannot wait for the answer. */
void approval_prompt_interrupt(ApprovalPrompt *prompt);
void approval_prompt_resume(ApprovalPrompt *prompt);

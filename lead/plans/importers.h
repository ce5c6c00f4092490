/* The importers, for plans.c. To import a plan, the draft's blueprint must have an engineer. */
#pragma once

#include "lead/compose/run_draft.h"
#include "lead/plans/steps.h"

bool master_import(const Plan *source, RunDraft *draft, Arena *arena, GError **error);
/*
 * For a session: returns a briefing, as a template, or NULL on failure. It needs no engineer, and changes no
 * blueprint.
 */
const char *master_context(const Plan *source, RunDraft *draft, Arena *arena, GError **error);

/* These two do the same for a plan that has no sub-plans. */
bool steps_import(const Plan *plan, RunDraft *draft, Arena *arena, GError **error);
const char *steps_context(const Plan *plan, RunDraft *draft, Arena *arena, GError **error);

#define AAMA_FOLDER ".claude/dev/active"

/* `folder` is absolute, and named for the task. */
bool aama_import(const char *folder, RunDraft *draft, Arena *arena, GError **error);
/* Does for an AA-MA task what master_context does for a master plan. */
const char *aama_context(const char *folder, RunDraft *draft, Arena *arena, GError **error);
/* The path of the task's file with this suffix, such as "tasks.md". */
const char *aama_file(const char *folder, const char *suffix, Arena *arena);

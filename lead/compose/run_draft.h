/* A team on its way from a blueprint to its report. `run`, `launch` and `session` take these steps in order.
 */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/compose/blueprint/catalog.h"
#include "lead/compose/blueprint/compile.h"

/* It points into itself, so it stays where it is opened. */
typedef struct RunDraft {
    Trust trust;
    Preferences preferences;
    CompileInput input;
    BlueprintFile file; /* its blueprint may be changed until it is compiled */
    TeamCreate request;
    TextList reasons; /* why the team is as it is, for the proposal */
    GoalType type;
    TextList scope;            /* the paths that the work involves */
    bool is_classified;        /* `launch` chose the blueprint */
    bool offers_solo;          /* the proposal offers one agent instead */
    size_t reasons_before_fit; /* how many there were before fit_team */
    /* Makes the request anew when the user has changed the blueprint. NULL stands for run_draft_compile. */
    bool (*recompile)(Invocation *lead, struct RunDraft *draft, GError **error);
} RunDraft;

/* Reads the settings and the goal, which may be NULL. */
bool run_draft_open(Invocation *lead, const char *goal, RunDraft *draft, GError **error);
/* By its name or its path. */
bool run_draft_choose(Invocation *lead, const char *blueprint, RunDraft *draft, GError **error);
bool run_draft_compile(Invocation *lead, RunDraft *draft, GError **error);
/* Adds a reason: a whole sentence. */
void run_draft_explain(Invocation *lead, RunDraft *draft, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Of a compiled draft: what a proposal and a dry run show. */
DryRun run_draft_preview(Invocation *lead, const RunDraft *draft);
/* Refuses a member whose agent is missing, and says how to get it. */
bool run_draft_check_agents(const RunDraft *draft, GError **error);
/* Shows it if this is a dry run. Otherwise proposes it, creates it and follows it, unless detached. */
bool run_draft_start(Invocation *lead, RunDraft *draft, GError **error);

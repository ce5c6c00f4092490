/*
 * A team that is being put together from a blueprint, the settings and a goal. Nothing exists in the broker
 * yet. The steps are: open, choose, compile and check; lead_open_team then submits the request.
 */
#pragma once

#include "lead/compose/blueprint/catalog.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/core/lead.h"

/* It holds pointers to its own fields, so it must not be moved once it is open. */
typedef struct RunDraft {
    Trust trust;
    Preferences preferences;
    CompileInput input;
    BlueprintFile file; /* its blueprint may be changed until it is compiled */
    TeamCreate request;
    TextList reasons; /* why the team is as it is, for the proposal */
    GoalType type;
    const PlanOrigin *issue;   /* if the goal is an issue: which one */
    const char *gist;          /* if not NULL, the part of the goal whose files decide the team's size */
    TextList scope;            /* the paths that the work involves */
    bool is_classified;        /* `launch` chose the blueprint */
    bool offers_solo;          /* the proposal offers one agent instead */
    size_t reasons_before_fit; /* the length of `reasons` before fit_team ran */
    /* Rebuilds the request after the user has changed the blueprint. If NULL, run_draft_compile is used. */
    bool (*recompile)(Lead *lead, struct RunDraft *draft, GError **error);
} RunDraft;

/* Loads the settings. `goal` and `flags` may be NULL. */
bool run_draft_open(Lead *lead, const char *goal, const SettingsLayer *flags, RunDraft *draft,
                    GError **error);
/* Reads the blueprint that has this name or path. */
bool run_draft_choose(Lead *lead, const char *blueprint, RunDraft *draft, GError **error);
bool run_draft_compile(Lead *lead, RunDraft *draft, GError **error);
/* Adds a reason: a whole sentence. */
void run_draft_explain(Lead *lead, RunDraft *draft, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* What a proposal and a dry run show of a compiled draft. */
DryRun run_draft_preview(Lead *lead, const RunDraft *draft);
/* Refuses a member whose agent is missing, and says how to get it. */
bool run_draft_check_agents(const RunDraft *draft, GError **error);
/* The last step before the team is opened: checks its agents, and asks for trust where it is needed. */
bool run_draft_check(Lead *lead, RunDraft *draft, GError **error);
/* Whether the setting `plan_file` or `aa_ma` names a plan. */
bool run_draft_has_plan(const RunDraft *draft);

/* A team on its way from a blueprint to its report. `run`, `launch` and `session` take these steps in order.
 */
#pragma once

#include "lead/blueprint/catalog.h"
#include "lead/blueprint/compile.h"
#include "lead/invocation.h"

/* It points into itself, so it stays where it is opened. */
typedef struct Venture {
    Trust trust;
    Preferences preferences;
    Commission commission;
    BlueprintFile file; /* its blueprint may be changed until it is compiled */
    TeamCreate request;
    TextList reasons; /* why the team is as it is, for the proposal */
    GoalType type;
    TextList scope;            /* the paths that the work involves */
    bool is_classified;        /* `launch` chose the blueprint */
    bool offers_solo;          /* the proposal offers one agent instead */
    size_t untailored_reasons; /* how many there were before tailor_venture */
    /* Makes the request anew when the user has changed the blueprint. NULL stands for venture_compile. */
    bool (*recompile)(Invocation *lead, struct Venture *venture, GError **error);
} Venture;

/* Reads the settings and the goal, which may be NULL. */
bool venture_open(Invocation *lead, const char *goal, Venture *venture, GError **error);
/* By its name or its path. */
bool venture_choose(Invocation *lead, const char *blueprint, Venture *venture, GError **error);
bool venture_compile(Invocation *lead, Venture *venture, GError **error);
/* Adds a reason: a whole sentence. */
void venture_explain(Invocation *lead, Venture *venture, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Of a compiled venture: what a proposal and a dry run show. */
DryRun venture_preview(Invocation *lead, const Venture *venture);
/* Refuses a member whose agent is missing, and says how to get it. */
bool venture_check_agents(const Venture *venture, GError **error);
/* Shows it if this is a dry run. Otherwise proposes it, creates it and follows it, unless detached. */
bool venture_start(Invocation *lead, Venture *venture, GError **error);

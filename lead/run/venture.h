/* A team on its way from a blueprint to its report. `run`, `launch` and `session` take these steps in order.
 */
#pragma once

#include "lead/blueprint/catalog.h"
#include "lead/blueprint/compile.h"
#include "lead/invocation.h"

/* It points into itself, so it stays where it is opened. */
typedef struct {
    Trust trust;
    Preferences preferences;
    Commission commission;
    BlueprintFile file; /* its blueprint may be changed until it is compiled */
    TeamCreate request;
    TextList reasons; /* why the team is as it is, for the proposal */
} Venture;

/* Reads the settings and the goal, which may be NULL. */
bool venture_open(Invocation *lead, const char *goal, Venture *venture, GError **error);
/* By its name or its path. */
bool venture_choose(Invocation *lead, const char *blueprint, Venture *venture, GError **error);
bool venture_compile(Invocation *lead, Venture *venture, GError **error);
/* Shows it if this is a dry run. Otherwise proposes it, creates it and follows it, unless detached. */
bool venture_start(Invocation *lead, Venture *venture, GError **error);

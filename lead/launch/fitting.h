/* What the steps of tailoring share. */
#pragma once

#include "lead/launch/scope.h"
#include "lead/run/venture.h"

typedef struct {
    Invocation *lead;
    Venture *venture;
    Lore *lore; /* NULL if no files are named */
    Tree tree;
    Scope scope;
    bool is_from_goal; /* and not from --paths */
} Fitting;

/* May put a smaller blueprint in the place of the chosen one. */
bool sizing_apply(const Fitting *fitting, GError **error);
bool sizing_take_solo(const Fitting *fitting, GError **error);
/* Has those members plan first whose files others depend on. */
void caution_apply(const Fitting *fitting);

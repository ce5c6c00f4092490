/* Fits a team to the files that its work involves: its size, who needs an approved plan, and the briefing. */
#pragma once

#include "lead/run/venture.h"

/* After plans_apply, and before venture_compile. Each choice adds its reason. */
bool tailor_venture(Invocation *lead, Venture *venture, GError **error);
/* The same, but the team keeps its size. */
bool tailor_whole(Invocation *lead, Venture *venture, GError **error);
/* Adds to the briefing of each agent. */
void tailor_brief(Venture *venture, const char *template, Arena *arena);
/* Takes up `venture->offers_solo`. The venture is then to be compiled again. */
bool tailor_to_solo(Invocation *lead, Venture *venture, GError **error);

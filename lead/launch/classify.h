/* What kind of work a goal asks for, and so which blueprint `lead launch` starts from. */
#pragma once

#include "lead/run/venture.h"

/* In place of venture_choose. It sets the type and gives the reason. An unclear goal is asked about. */
bool classify_venture(Invocation *lead, Venture *venture, GError **error);

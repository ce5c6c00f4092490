/* What a run prints with --trace. */
#pragma once

#include "tests/sim/checks.h"

void trace_note(const World *world, const char *note);
/* A write, its refusal if any, and the events that it caused. */
void trace_change(const Change *change);

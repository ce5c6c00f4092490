/* Tells the broker which lines a task has changed, so that it can notice an overlap with another task. */
#pragma once

#include "worker-shim/code/checkout.h"

/* The places that the diff changes, as many as the broker takes. */
LineEditList edits_of_diff(const Diff *diff, Arena *arena);
/* Reports the changes from the task's start to `tree`, which `objects` has. */
bool edits_report(const Checkout *checkout, const Git *objects, const char *tree, bool is_completing,
                  GError **error);

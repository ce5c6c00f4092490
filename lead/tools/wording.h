/* The texts that a lead model is given, from the built-in folder `leading`. */
#pragma once

#include "base/arena.h"

/* Renders NAME.md. `values` has names and values in turn, up to a NULL name. NULL on failure. */
const char *wording_render(const char *name, const char *const *values, Arena *arena, GError **error);
/* The same, from another folder of the built-in data. */
const char *wording_render_from(const char *folder, const char *name, const char *const *values, Arena *arena,
                                GError **error);

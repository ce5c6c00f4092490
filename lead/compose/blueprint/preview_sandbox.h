/* What the sandboxes of a proposed team will reach, read and go without. */
#pragma once

#include "schemas/types.h"

/* NULL if no member has a sandbox. Of other hosts it knows only the built-in defaults. */
const SandboxPreview *preview_sandbox(const TeamCreate *request, Arena *arena);

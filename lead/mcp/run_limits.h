/* What a model may choose of a blueprint's run. These come before the blueprint is compiled, which may fetch.
 */
#pragma once

#include "lead/compose/run_draft.h"

/* Before it is read: a name from the catalogue, and no file. */
bool run_limits_check_name(const char *blueprint, const RunDraft *draft, Arena *arena, GError **error);
/* Once it is chosen: no argument may steer a command, a probe or a fetch. */
bool run_limits_check(const RunBlueprintTool *given, const RunDraft *draft, Arena *arena, GError **error);

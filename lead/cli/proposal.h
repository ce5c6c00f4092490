/* What `lead run`, `launch` and `session` share: reading the flags, proposing the team, and starting it. */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/compose/run_draft.h"

bool run_flags_read(Invocation *cli, SettingsLayer *flags, GError **error);
/* As run_draft_open, with the command's flags. `goal` may be NULL, or "-" for standard input. */
bool run_draft_from_flags(Invocation *cli, const char *goal, RunDraft *draft, GError **error);
/* Prints a compiled draft, for --dry-run. It always returns true. */
bool run_print_preview(Invocation *cli, const RunDraft *draft);
/* Checks and proposes a team that stands for many, and so cannot be modified. */
bool run_confirm_sample(Invocation *cli, RunDraft *draft, const char *question, GError **error);
/* Opens the team. If it has agents and there is no --yes, the user first approves, modifies or cancels it. */
bool run_start(Invocation *cli, RunDraft *draft, bool followed, TeamView *team, GError **error);

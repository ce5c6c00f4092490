/* Keeps a worktree's commands from using the user's own checkout, when no sandbox hides that. */
#pragma once

#include "schemas/types.h"

/* Takes a g_malloc'd environment, and returns it with the paths below `root` turned into the worktree's. */
char **isolation_redirect(char **environment, const char *root, const char *checkout, PairList kept);
/* Refuses gates that might still test the user's files. */
bool isolation_check(const CheckJob *job, const Codebase *code, Arena *arena, GError **error);

/* Tells secrets from other variables and settings, so that a sandbox can withhold them. */
#pragma once

#include "schemas/types.h"

typedef struct Secrets Secrets;

/* Returns NULL on failure. Texts that the other functions return live in this arena. */
Secrets *secrets_new(Arena *arena, GError **error);
void secrets_free(Secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

/* Takes a g_malloc'd environment, and returns it without the secrets that no glob in `passed` names. */
char **secrets_withhold(const Secrets *secrets, char **environment, TextList passed, TextList *withheld);
/* Whether a setting of this name holds a credential. */
bool secrets_is_setting(const Secrets *secrets, const char *name);
/* Removes from the text any values that look like secrets. */
const char *secrets_remove(const Secrets *secrets, const char *text);

/* The paths that `/PATH`, `~/PATH` or `$VARIABLE/PATH` stands for; a variable may list several, or none. */
TextList path_pattern_expand(const char *place, const char *home, Arena *arena);

/* What is known of files by their paths: the tables of files.yaml, the user's or the built-in one. */
#pragma once

#include "schemas/types.h"

typedef struct Lore Lore;

/* A pattern that makes no sense is named with its line. */
Lore *lore_load(Arena *arena, GError **error);
void lore_free(Lore *lore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lore, lore_free)

/* FILE_UNSET if no pattern fits. */
FileKind lore_kind(const Lore *lore, const char *path);
/* Whatever its first kind is: frontend/vite.config.ts is configuration too. */
bool lore_is_frontend(const Lore *lore, const char *path);
/* NULL if its extension is no language's. */
const Language *lore_language(const Lore *lore, const char *path);
/* One of a language's `imports`, compiled. */
const GRegex *lore_regex(const Lore *lore, const char *const *pattern);
/* Whether a word that names no file there is would name a new one. */
bool lore_takes_for_file(const Lore *lore, const char *word);

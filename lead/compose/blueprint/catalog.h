/*
 * Finding and reading blueprints. A name is looked up in the user's folder, then among the built-in ones,
 * then in the repository, so that a repository shadows nothing.
 */
#pragma once

#include "client/trust.h"
#include "schemas/codec/yaml.h"

typedef LIST_OF(BlueprintEntry) CatalogList;

typedef struct {
    BlueprintEntry entry;
    Bytes text;
    Blueprint blueprint;
    const Source *source; /* holds addresses within `blueprint`, so this struct must not move */
} BlueprintFile;

/* Lists every named blueprint without reading any. An entry that another shadows says so in its `error`. */
CatalogList catalog_list(const Repository *repository, Arena *arena);
/* `word` is a file if it has a slash or a YAML extension, or if no blueprint has that name. */
bool catalog_find(const char *word, const Repository *repository, BlueprintEntry *entry, Arena *arena,
                  GError **error);

/* blueprint_read fills in `text` from `file->entry`, and blueprint_decode fills in the rest. */
bool blueprint_read(BlueprintFile *file, Repository *repository, Arena *arena, GError **error);
bool blueprint_decode(BlueprintFile *file, Arena *arena, GError **error);

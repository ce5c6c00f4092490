/*
 * Finding and reading blueprints. A name is looked up in the user's folder, then among the built-in ones,
 * then in the repository, so that a repository shadows nothing.
 */
#pragma once

#include "client/trust.h"
#include "lead/compose/blueprint/compile.h"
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
/* As catalog_list, but each entry is read, and gets its description or its mistake. */
CatalogList catalog_describe(const char *directory, Arena *arena);
/* `word` is a file if it has a slash or a YAML extension, or if no blueprint has that name. */
bool catalog_find(const char *word, const Repository *repository, BlueprintEntry *entry, Arena *arena,
                  GError **error);

/* blueprint_read fills in `text` from `file->entry`, and blueprint_decode fills in the rest. */
bool blueprint_read(BlueprintFile *file, Repository *repository, Arena *arena, GError **error);
bool blueprint_decode(BlueprintFile *file, Arena *arena, GError **error);
/* Decodes a file that has been read, and compiles it with no goal and no settings, to find its mistakes. */
bool blueprint_compile_alone(BlueprintFile *file, const char *directory, Compiled *compiled, Arena *arena,
                             GError **error);

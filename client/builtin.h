/* Reading the files that are installed from lead/data. `name` is a path in that folder. */
#pragma once

#include "base/arena.h"
#include "schemas/descriptors.h"

/* NULL on failure. */
const char *builtin_text(const char *name, Arena *arena, GError **error);
/* A YAML file, as a record. */
bool builtin_decode(const RecordType *type, const char *name, void *record, Arena *arena, GError **error);

/* Renders FOLDER/NAME.md. `values` has names and values in turn, up to a NULL name. NULL on failure. */
const char *builtin_wording(const char *folder, const char *name, const char *const *values, Arena *arena,
                            GError **error);

/* Reads the files that are installed from lead/data. `name` is a path in that folder. */
#pragma once

#include "base/arena.h"
#include "schemas/descriptors.h"

/* NULL on failure. */
const char *builtin_text(const char *name, Arena *arena, GError **error);
/* Decodes a YAML file into the record. */
bool builtin_decode(const RecordType *type, const char *name, void *record, Arena *arena, GError **error);

/*
 * Renders the template FOLDER/NAME.md. `values` alternates names and values, and ends with a NULL name.
 * Returns NULL on failure.
 */
const char *builtin_render(const char *folder, const char *name, const char *const *values, Arena *arena,
                           GError **error);

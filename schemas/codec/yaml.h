/*
 * Records from YAML that people write. A keyed list is a mapping, and one value stands for a list of one.
 * Keys match without regard to case, and `a_b` may be written `a-b`, `a.b` or `a: {b: ...}`.
 */
#pragma once

#include "schemas/descriptors.h"

/* The file and line of each value of a decoded record. It lives in the arena. */
typedef struct Source Source;

/* Refuses unknown and repeated keys, and checks the record. Errors begin with `FILE:LINE: `. */
const Source *yaml_decode(const RecordType *type, const char *file, Bytes text, void *record, Arena *arena,
                          GError **error);

/* `value` is the address of a decoded field, list item or record. Returns 0 if the file did not give it. */
int source_line(const Source *source, const void *value);
/* Puts `FILE:LINE: ` before the error, with the line of `value`, else that of `owner`. Returns false. */
bool source_prefix_error(const Source *source, const void *value, const void *owner, GError **error);

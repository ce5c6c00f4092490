/* Records as YAML for a person to edit, which yaml_decode reads back as they were. */
#pragma once

#include "schemas/descriptors.h"

/* Absent fields are left out. Returns NULL if a text is not UTF-8. The caller frees the result. */
char *yaml_encode(const RecordType *type, const void *record);

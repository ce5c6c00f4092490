/* Records as YAML for a person to edit, which yaml_decode reads back as they were. */
#pragma once

#include "schemas/descriptors.h"

/* Absent fields are left out. NULL if a text is not UTF-8. The caller frees it. */
char *yaml_encode(const RecordType *type, const void *record);

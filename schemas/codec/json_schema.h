/* A record's declaration as JSON Schema, which is how agents learn a tool's arguments. */
#pragma once

#include "schemas/codec/json.h"

json_t *json_schema_of(const RecordType *type);

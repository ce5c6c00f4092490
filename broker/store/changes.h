/* A list of changes to rows, as bytes: what the journal holds. */
#pragma once

#include "schemas/descriptors.h"

/* As it is stored: the value ends with its checksum. In a change, an empty one deletes the row. */
typedef struct {
    Bytes key, value;
} Row;

/* The row ends with the call. */
typedef bool (*RowVisitor)(void *data, Row row, GError **error);

void changes_add(GByteArray *changes, Row change);
/* Takes the first one off. False if no whole one is left. */
bool changes_take(Bytes *changes, Row *change);

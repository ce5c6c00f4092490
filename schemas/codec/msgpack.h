/* Records as MessagePack maps, for the wire and the store. */
#pragma once

#include "schemas/descriptors.h"

/* Appends to `out`. Absent fields are left out, and bytes of text that are not UTF-8 are replaced. */
void msgpack_encode(const RecordType *type, const void *record, GByteArray *out);
Bytes msgpack_encode_in(const RecordType *type, const void *record, Arena *arena);

/*
 * Fills `record` with copies in the arena, except that `bytes` fields point into the input. Unknown fields
 * are ignored, and no input can crash it. It does not check limits: see record_check.
 */
bool msgpack_decode(const RecordType *type, Bytes input, void *record, Arena *arena, GError **error);
/* The size of the value at the start of the input, or 0 if it is cut short or has too many elements. */
size_t msgpack_measure(Bytes input, uint64_t most_elements);

/*
 * The checksummed rows in LMDB's B-tree, within a batch. After a failure, which is kept in `store->failure`,
 * these functions do nothing.
 */
#pragma once

#include "broker/store/internal.h"

/* `value` has no checksum, and is valid until the next write. */
bool btree_get(Store *store, Bytes key, Bytes *value);
/* Writes the contents of `store->buffer` with their checksum, and empties the buffer. */
void btree_put_buffer(Store *store, Bytes key);
/* Returns whether the row existed. */
bool btree_delete(Store *store, Bytes key);
/* Applies a change from the journal or an undo log, without listing it for the journal. */
void btree_redo(Store *store, Row change);
/*
 * Finds the first key at `key` or after it, or strictly after it if `beyond` is set. The result is valid
 * until the next write.
 */
bool btree_seek(Store *store, Bytes key, bool beyond, Bytes *found);

void btree_step_begin(Store *store);
void btree_step_end(Store *store, bool keep);
/* Call this before the current transaction ends. */
void btree_close_cursors(Store *store);

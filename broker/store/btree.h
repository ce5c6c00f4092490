/* The sealed rows in LMDB, within a batch. A failure is kept in `store->failure`, and then nothing is done.
 */
#pragma once

#include "broker/store/internal.h"

/* `value`, without its seal, is good until the next write. */
bool btree_get(Store *store, Bytes key, Bytes *value);
/* Seals what is in `store->buffer`, writes it, and empties the buffer. */
void btree_put_buffer(Store *store, Bytes key);
/* Returns whether it was there. */
bool btree_delete(Store *store, Bytes key);
/* Makes a change that was made before, and does not list it. */
void btree_redo(Store *store, Row change);
/* The first key from this one on, or else after it. It is good until the next write. */
bool btree_seek(Store *store, Bytes key, bool beyond, Bytes *found);

void btree_step_begin(Store *store);
void btree_step_end(Store *store, bool keep);
/* Before the transaction that is current ends. */
void btree_close_cursors(Store *store);

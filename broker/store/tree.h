/* The sealed rows in LMDB, within a batch. A failure is kept in `store->fault`, and then nothing is done. */
#pragma once

#include "broker/store/engine.h"

/* `value`, without its seal, is good until the next write. */
bool tree_get(Store *store, Bytes key, Bytes *value);
/* Seals what is in `store->buffer`, writes it, and empties the buffer. */
void tree_put_buffer(Store *store, Bytes key);
/* Returns whether it was there. */
bool tree_delete(Store *store, Bytes key);
/* Makes a change that was made before, and does not list it. */
void tree_redo(Store *store, Row change);
/* The first key from this one on, or else after it. It is good until the next write. */
bool tree_seek(Store *store, Bytes key, bool beyond, Bytes *found);

void tree_step_begin(Store *store);
void tree_step_end(Store *store, bool keep);
/* Before the transaction that is current ends. */
void tree_close_cursors(Store *store);

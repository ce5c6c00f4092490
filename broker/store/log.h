/*
 * A log makes each batch durable long before LMDB commits it. A store's log is its own journal, unless the
 * store is one of several copies that share a log.
 */
#pragma once

#include "broker/store/journal.h"
#include "broker/store/store.h"

/* The tag is random, so it tells apart two entries that were written under one number. */
typedef struct {
    int64_t seq, tag;
} EntryId;

/* How far a copy has followed a shared log. */
typedef struct {
    int64_t store_id;  /* random, and the same in all copies; 0 in a store that shares no log */
    EntryId last;      /* the last entry that the copy holds */
    EntryId confirmed; /* the last entry that the log is known to have made durable */
    int64_t bytes;     /* the size of all the entries up to `last` */
} LogPosition;

typedef struct {
    /* `transaction` is the LMDB transaction that holds the changes. Only APPEND_REFUSED sets the error. */
    AppendResult (*append)(void *data, uint64_t transaction, Bytes changes, GError **error);
    void *data;
    /* Only a shared log has this, and keeps it up to date. Each checkpoint stores it with the rows. */
    const LogPosition *position;
} Log;

/* From now on, every change goes through this log. No batch may be open. */
void store_use_log(Store *store, Log log);
/* Applies an entry that another broker wrote. The caller then advances the position. */
bool store_replay(Store *store, Bytes changes, GError **error);
/* A journal bounds the changes that wait for a checkpoint. With a shared log, this call does. */
bool store_checkpoint_if_full(Store *store, GError **error);

/* The position at the last checkpoint. No batch may be open. */
LogPosition store_load_position(Store *store);
/* Call this in the first batch that bypasses the shared log, because the store is then no longer a copy. */
void store_forget_position(Store *store);

/* Gives the changes that a shared log has after a position. */
typedef struct {
    bool (*read)(void *data, const LogPosition *position, GByteArray *changes, GError **error);
    void *data;
} LogTail;

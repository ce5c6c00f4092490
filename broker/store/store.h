/*
 * The broker's rows, in LMDB, each of which holds a number or one type of record. A batch is stored whole or
 * not at all, with one sync; each command in it is a step that can be undone alone. Whatever is read is
 * copied.
 *
 * A read or write that fails spoils the batch: from then on reads find nothing and writes do nothing, and
 * store_commit gives the cause. So callers need not check each one.
 */
#pragma once

#include "broker/store/key.h"
#include "schemas/descriptors.h"

enum {
    STORE_FORMAT = 1,
};

/* While a file is named like the store's folder with this added, the store is refused as half restored. */
#define STORE_RESTORING_SUFFIX ".restoring"

typedef struct Store Store;

/* Creates the folder, with a new store in it, only if there is no such folder. See snapshot_probe. */
Store *store_open(const char *folder, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
int64_t store_size(const Store *store);

typedef enum {
    COMMIT_DONE,
    /* The map was full and has grown: apply the batch again. */
    COMMIT_AGAIN,
    /* Nothing was changed, and the store can go on. */
    COMMIT_REFUSED,
    /* What is on the disk is unknown until the store is opened again. */
    COMMIT_BROKEN,
} CommitResult;

void store_begin(Store *store);
CommitResult store_commit(Store *store, GError **error);
void store_abort(Store *store);
/* Between batches: moves what the journal has into LMDB. Never COMMIT_AGAIN. See journal.h. */
CommitResult store_checkpoint(Store *store, GError **error);
/* Between batches: frees the records that were kept for speed. */
void store_drop_cache(Store *store);
/* Has the next batches go straight to LMDB, until the room that this one frees can be used again. */
void store_reuse_freed_pages(Store *store);
bool store_has_failed(const Store *store);
/* For a row that must be there and is not. */
void store_report_damage(Store *store, const char *how);

void store_step_begin(Store *store);
/* Does nothing if none was begun. */
void store_step_end(Store *store, bool keep);

/* Zeroes `record` if there is no such row. */
bool store_get(Store *store, Key key, const RecordType *type, void *record, Arena *arena);
void store_put(Store *store, Key key, const RecordType *type, const void *record);
/* 0 if there is no such row. */
int64_t store_get_number(Store *store, Key key);
void store_put_number(Store *store, Key key, int64_t number);
/* Returns whether it was there. */
bool store_delete(Store *store, Key key);
void store_delete_all(Store *store, Key prefix);

/* A walk over the keys with a prefix, in order. Rows may be written and deleted meanwhile. */
typedef struct {
    Key prefix;
    Key key;
    bool beyond; /* the next key comes after `key`, and is not `key` itself */
} Scan;

Scan scan_all(Key prefix);
Scan scan_after(Key prefix, Key last);
bool scan_next(Store *store, Scan *scan);
#define SCAN_EACH(scan, store, start) for (Scan(scan) = (start); scan_next(store, &(scan));)
bool store_has_any(Store *store, Key prefix);

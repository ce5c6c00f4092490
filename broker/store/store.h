/*
 * The broker's rows, in LMDB. Each row holds a number or one type of record. A batch is stored whole or not
 * at all, with one sync, and each command in it is a step that can be undone alone.
 *
 * If a read or write fails, the whole batch has failed: later reads find nothing, later writes do nothing,
 * and store_commit gives the cause. So callers need not check each call.
 */
#pragma once

#include "broker/store/key.h"
#include "schemas/descriptors.h"

enum {
    /* A store of an earlier format opens too, and rules_migrate then brings it up to date. */
    STORE_FORMAT = 2,
};

/*
 * While a file exists with the name of the store's folder plus this suffix, the store is refused as half
 * restored.
 */
#define STORE_RESTORING_SUFFIX ".restoring"

typedef struct Store Store;

/*
 * Creates a new store only if the folder does not exist. Check an existing store with snapshot_probe first.
 */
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
/*
 * Moves the journal's changes into LMDB; see journal.h. Call it between batches. It never returns
 * COMMIT_AGAIN.
 */
CommitResult store_checkpoint(Store *store, GError **error);
/* Frees the cached records. Call it between batches. */
void store_drop_cache(Store *store);
/* Makes the next batches go straight to LMDB, until the pages that this batch frees can be reused. */
void store_reuse_freed_pages(Store *store);
bool store_has_failed(const Store *store);
/* A measure of effort, which rises with each row that is touched, and by more for a long row. */
int64_t store_work(const Store *store);
/* The size of the pages in the store's file that hold no rows. Call it within a batch. */
uint64_t store_unused_bytes(const Store *store);
/*
 * Fails the batch because the store is damaged. `how` is a string literal for the error, or NULL for a
 * missing or altered row.
 */
void store_report_damage(Store *store, const char *how);

int64_t store_format(Store *store);
/*
 * Marks the store as having STORE_FORMAT. The batch then goes straight to LMDB, because an older broker looks
 * for the format there before it replays the journal.
 */
void store_raise_format(Store *store);

void store_step_begin(Store *store);
/* Keeps or undoes the step. It does nothing if no step was begun. */
void store_step_end(Store *store, bool keep);

/*
 * Returns the record without copying it, or NULL if there is no such row. The struct is valid until the row
 * is written, and what it points to until the batch or the arena ends.
 */
const void *row_peek(Store *store, Bytes key, const RecordType *type, Arena *arena);
/* With `will_be_read`, the record is cached. Otherwise it is cached only if it has been looked up. */
void row_put(Store *store, Bytes key, const RecordType *type, const void *record, bool will_be_read);
/*
 * Returns an existing record for changing in place, and the arena for what is added to it, or NULL if the row
 * is not cached. Such a change cannot be undone, so it must be made outside a step.
 */
void *row_edit(Store *store, Bytes key, Arena **arena);
int64_t row_get_number(Store *store, Bytes key);
void row_put_number(Store *store, Bytes key, int64_t number);
bool row_delete(Store *store, Bytes key);

/* Copies the record. Returns false, and zeroes `record`, if there is no such row. */
bool store_get(Store *store, Key key, const RecordType *type, void *record, Arena *arena);

static inline void store_put(Store *store, Key key, const RecordType *type, const void *record)
{
    row_put(store, key_bytes(&key), type, record, false);
}

/* Returns 0 if there is no such row. */
static inline int64_t store_get_number(Store *store, Key key)
{
    return row_get_number(store, key_bytes(&key));
}

static inline void store_put_number(Store *store, Key key, int64_t number)
{
    row_put_number(store, key_bytes(&key), number);
}

/* Returns whether the row existed. */
static inline bool store_delete(Store *store, Key key)
{
    return row_delete(store, key_bytes(&key));
}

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

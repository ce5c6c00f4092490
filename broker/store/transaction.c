/* Batches and their steps, and the choice between the journal and LMDB for storing each batch. */
#include <errno.h>

#include "base/error.h"
#include "broker/store/btree.h"

enum {
    /* LMDB reuses pages only after the commit that follows the one that freed them. */
    COMMITS_BEFORE_REUSE = 2,
};

void write_txn_abort(Store *store)
{
    btree_close_cursors(store);
    g_clear_pointer(&store->write_txn, mdb_txn_abort);
    store->current = NULL;
    store->write_txn_dirty = false;
}

static void write_txn_begin(Store *store)
{
    g_assert(!store->write_txn && store->changes->len == store->journalled);
    store->damage = NULL;
    /*
     * A backup or check that was killed leaves a stale reader, which would keep LMDB from reusing any freed
     * page.
     */
    mdb_reader_check(store->env, NULL);
    store->failure = mdb_txn_begin(store->env, NULL, 0, &store->write_txn);
    store->current = store->write_txn;
    Bytes remaining = {store->changes->data, store->journalled};
    for (Row change; changes_take(&remaining, &change);)
        btree_redo(store, change);
    store->changed = false;
}

void store_begin(Store *store)
{
    g_assert(!store->undo.arena);
    cache_trim(store->cache);
    if (!store->write_txn)
        write_txn_begin(store);
}

void store_drop_cache(Store *store)
{
    g_assert(!store->undo.arena);
    cache_clear(store->cache);
}

void store_reuse_freed_pages(Store *store)
{
    store->checkpoints_owed = COMMITS_BEFORE_REUSE;
}

static bool has_changed_btree(const Store *store)
{
    return store->changes->len > store->journalled || store->exceeds_journal;
}

/* LMDB can abort only the whole write transaction, so the next batch applies the journal's changes again. */
void store_abort(Store *store)
{
    if (store->failure || has_changed_btree(store))
        write_txn_abort(store);
    if (store->changed || store->failure)
        cache_clear(store->cache);
    g_byte_array_set_size(store->changes, store->journalled);
    store->changed = store->exceeds_journal = false;
}

bool store_has_failed(const Store *store)
{
    return store->failure != 0;
}

void store_step_begin(Store *store)
{
    g_assert(!store->undo.arena && store->current == store->write_txn);
    cache_step_begin(store->cache);
    btree_step_begin(store);
}

void store_step_end(Store *store, bool keep)
{
    cache_step_end(store->cache, keep);
    btree_step_end(store, keep);
}

CommitResult write_txn_commit(Store *store, GError **error)
{
    g_assert(!store->undo.arena);
    if (store->log.position)
        position_write(store);
    btree_close_cursors(store);
    if (!store->failure) {
        store->failure = mdb_txn_commit(g_steal_pointer(&store->write_txn));
        store->checkpoints_owed =
            store->failure ? MAX(store->checkpoints_owed, 1) : MAX(store->checkpoints_owed - 1, 0);
    }
    if (store->failure)
        return write_txn_fail(store, error);
    write_txn_abort(store);
    if (store->log.position)
        store->saved_position = *store->log.position;
    g_byte_array_set_size(store->changes, store->journalled = 0);
    store->changed = store->exceeds_journal = false;
    return COMMIT_DONE;
}

static AppendResult append_batch(Store *store, GError **error)
{
    g_assert(store->write_txn && store->journalled <= store->changes->len);
    if ((store->exceeds_journal || store->checkpoints_owed) && !store->log.position)
        return APPEND_DECLINED;
    Bytes batch = {store->changes->data + store->journalled, store->changes->len - store->journalled};
    return store->log.append(store->log.data, mdb_txn_id(store->write_txn), batch, error);
}

/*
 * The journal's entry may have reached the disk, so the batch cannot be refused. Only a checkpoint that
 * includes it settles the outcome.
 */
static CommitResult resolve_uncertain_append(Store *store, int cause, GError **error)
{
    if (cause != EIO && write_txn_commit(store, NULL) == COMMIT_DONE)
        return COMMIT_DONE;
    error_set(error, ERROR_STORAGE, "cannot write to the store in %s: %s", store->folder, g_strerror(cause));
    return COMMIT_BROKEN;
}

CommitResult store_commit(Store *store, GError **error)
{
    g_assert(!store->undo.arena);
    rows_save(store);
    if (store->failure)
        return write_txn_fail(store, error);
    AppendResult result = has_changed_btree(store) ? append_batch(store, error) : APPEND_DONE;
    if (result == APPEND_REFUSED) {
        store_abort(store);
        return COMMIT_REFUSED;
    }
    if (result == APPEND_DECLINED)
        return write_txn_commit(store, error);
    if (result == APPEND_IN_DOUBT)
        return resolve_uncertain_append(store, errno, error);
    store->journalled = store->changes->len;
    store->changed = store->exceeds_journal = false;
    /* The batch is in the log, so it can no longer be refused. */
    return store_checkpoint_if_full(store, error) ? COMMIT_DONE : COMMIT_BROKEN;
}

bool store_checkpoint_if_full(Store *store, GError **error)
{
    return store->journalled <= JOURNAL_BYTES || store_checkpoint(store, error) == COMMIT_DONE;
}

CommitResult store_checkpoint(Store *store, GError **error)
{
    g_assert(!store->undo.arena);
    /*
     * A transaction that holds the pages of undone steps is dropped. An unused one stays open, because ending
     * it writes to the lock file.
     */
    if (!store->journalled && store->write_txn_dirty)
        write_txn_abort(store);
    const LogPosition *position = store->log.position;
    bool has_moved = position && memcmp(position, &store->saved_position, sizeof *position) != 0;
    CommitResult result = store->journalled || has_moved ? COMMIT_AGAIN : COMMIT_DONE;
    while (result == COMMIT_AGAIN) {
        store_abort(store);
        store_begin(store);
        result = write_txn_commit(store, error);
    }
    return result;
}

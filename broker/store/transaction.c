/* Batches and their steps, and which of the journal and LMDB stores each. */
#include <errno.h>

#include "base/error.h"
#include "broker/store/tree.h"

enum {
    /* LMDB reuses pages only after the commit that follows the one that freed them. */
    COMMITS_BEFORE_REUSE = 2,
};

void span_drop(Store *store)
{
    tree_close_cursors(store);
    g_clear_pointer(&store->span, mdb_txn_abort);
    store->current = NULL;
    store->span_written = false;
}

static void span_begin(Store *store)
{
    /* A backup or check that was killed would keep every page that is freed from now on. */
    mdb_reader_check(store->env, NULL);
    store->fault = mdb_txn_begin(store->env, NULL, 0, &store->span);
    store->current = store->span;
    Bytes left = {store->changes->data, store->journalled};
    for (Row change; changes_take(&left, &change);)
        tree_redo(store, change);
    store->changed = false;
}

void store_begin(Store *store)
{
    cache_trim(store->cache);
    if (!store->span)
        span_begin(store);
}

void store_drop_cache(Store *store)
{
    cache_clear(store->cache);
}

void store_hasten_reuse(Store *store)
{
    store->checkpoints_owed = COMMITS_BEFORE_REUSE;
}

static bool has_changed_tree(const Store *store)
{
    return store->changes->len > store->journalled || store->unlisted;
}

/* LMDB can only drop the whole span. The next batch makes the journal's changes again. */
void store_abort(Store *store)
{
    if (store->fault || has_changed_tree(store))
        span_drop(store);
    if (store->changed || store->fault)
        cache_clear(store->cache);
    g_byte_array_set_size(store->changes, store->journalled);
    store->changed = store->unlisted = false;
}

bool store_is_spoiled(const Store *store)
{
    return store->fault != 0;
}

void store_step_begin(Store *store)
{
    cache_step_begin(store->cache);
    tree_step_begin(store);
}

void store_step_end(Store *store, bool keep)
{
    cache_step_end(store->cache, keep);
    tree_step_end(store, keep);
}

CommitResult span_commit(Store *store, GError **error)
{
    tree_close_cursors(store);
    if (!store->fault) {
        store->fault = mdb_txn_commit(g_steal_pointer(&store->span));
        store->checkpoints_owed =
            store->fault ? MAX(store->checkpoints_owed, 1) : MAX(store->checkpoints_owed - 1, 0);
    }
    if (store->fault)
        return span_give_up(store, error);
    span_drop(store);
    g_byte_array_set_size(store->changes, store->journalled = 0);
    store->changed = store->unlisted = false;
    return COMMIT_DONE;
}

static AppendResult append_batch(Store *store)
{
    if (store->unlisted || store->checkpoints_owed)
        return APPEND_DECLINED;
    Bytes batch = {store->changes->data + store->journalled, store->changes->len - store->journalled};
    return journal_append(store->journal, mdb_txn_id(store->span), batch);
}

/* An entry that may count cannot be refused. Only a checkpoint that has the batch too settles it. */
static CommitResult settle_doubt(Store *store, int cause, GError **error)
{
    if (cause != EIO && span_commit(store, NULL) == COMMIT_DONE)
        return COMMIT_DONE;
    error_set(error, ERROR_STORAGE, "cannot write to the store in %s: %s", store->folder, g_strerror(cause));
    return COMMIT_BROKEN;
}

CommitResult store_commit(Store *store, GError **error)
{
    rows_save(store);
    if (store->fault)
        return span_give_up(store, error);
    AppendResult result = has_changed_tree(store) ? append_batch(store) : APPEND_DONE;
    if (result == APPEND_DECLINED)
        return span_commit(store, error);
    if (result == APPEND_IN_DOUBT)
        return settle_doubt(store, errno, error);
    store->journalled = store->changes->len;
    store->changed = false;
    return COMMIT_DONE;
}

CommitResult store_checkpoint(Store *store, GError **error)
{
    /* It may hold the pages of undone steps. An untouched one stays, as ending it writes to the lock file. */
    if (!store->journalled && store->span_written)
        span_drop(store);
    CommitResult result = store->journalled ? COMMIT_AGAIN : COMMIT_DONE;
    while (result == COMMIT_AGAIN) {
        store_abort(store);
        store_begin(store);
        result = span_commit(store, error);
    }
    return result;
}

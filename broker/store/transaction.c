/* Batches and their steps, and what each kind of failure means. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "broker/store/tree.h"

enum {
    MAP_GROWTH = 4,
    PROBE_BYTES = 1 << 20,
};

void span_drop(Store *store)
{
    tree_close_cursors(store);
    g_clear_pointer(&store->span, mdb_txn_abort);
    store->current = NULL;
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

static CommitResult grow(Store *store, GError **error)
{
    MDB_envinfo info;
    mdb_env_info(store->env, &info);
    int result = mdb_env_set_mapsize(store->env, info.me_mapsize * MAP_GROWTH);
    if (!result)
        return COMMIT_AGAIN;
    error_set(error, ERROR_STORAGE, "the store in %s cannot grow: %s", store->folder, mdb_strerror(result));
    return COMMIT_BROKEN;
}

static bool lacks_room(int fault)
{
    return fault == ENOSPC || fault == EDQUOT || fault == EFBIG;
}

/* LMDB reports a short write as EIO, whatever cut it short. Asking for more room finds the cause. */
static int cause_of_io_error(const Store *store)
{
    int fd = -1;
    mdb_env_get_fd(store->env, &fd);
    int cause = posix_fallocate(fd, store_size(store), PROBE_BYTES);
    return lacks_room(cause) ? cause : EIO;
}

/* After a failed write of the page that makes a commit count, LMDB says so only to the next transaction. */
static bool is_in_doubt(Store *store)
{
    int result = mdb_txn_begin(store->env, NULL, 0, &store->span);
    span_drop(store);
    return result == MDB_PANIC;
}

/* A commit that ran out of room has taken all there was, perhaps the reserve too, for pages that nothing
 * uses. */
static void give_back_room(const Store *store)
{
    MDB_envinfo info;
    MDB_stat status;
    int fd;
    if (mdb_env_info(store->env, &info) || mdb_env_stat(store->env, &status) ||
        mdb_env_get_fd(store->env, &fd))
        return;
    off_t used = (off_t)((info.me_last_pgno + 1) * status.ms_psize);
    if (store_size(store) > used && ftruncate(fd, used) == 0)
        fsync(fd);
}

static CommitResult give_up(Store *store, GError **error)
{
    store_abort(store);
    int fault = store->fault == EIO ? cause_of_io_error(store) : store->fault;
    if (fault == MDB_MAP_FULL)
        return grow(store, error);
    if (fault == MDB_CORRUPTED || fault == MDB_PAGE_NOTFOUND)
        fail_damaged(error, store->folder, "a row is missing or altered");
    else if (lacks_room(fault))
        error_set(error, ERROR_STORAGE,
                  "cannot write to the store in %s: %s (make room there, or `lead team purge`)",
                  store->folder, mdb_strerror(fault));
    else
        error_set(error, ERROR_STORAGE, "cannot write to the store in %s: %s", store->folder,
                  mdb_strerror(fault));
    if (fault == EIO || is_in_doubt(store))
        return COMMIT_BROKEN;
    if (lacks_room(fault))
        give_back_room(store);
    return COMMIT_REFUSED;
}

CommitResult span_commit(Store *store, GError **error)
{
    tree_close_cursors(store);
    if (!store->fault) {
        store->fault = mdb_txn_commit(g_steal_pointer(&store->span));
        store->needs_checkpoint = store->fault != 0;
    }
    if (store->fault)
        return give_up(store, error);
    span_drop(store);
    g_byte_array_set_size(store->changes, store->journalled = 0);
    store->changed = store->unlisted = false;
    return COMMIT_DONE;
}

static AppendResult append_batch(Store *store)
{
    if (store->unlisted || store->needs_checkpoint)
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
        return give_up(store, error);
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
    CommitResult result = store->journalled ? COMMIT_AGAIN : COMMIT_DONE;
    while (result == COMMIT_AGAIN) {
        store_abort(store);
        store_begin(store);
        result = span_commit(store, error);
    }
    return result;
}

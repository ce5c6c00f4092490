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

void store_begin(Store *store)
{
    /* A backup or check that was killed would keep every page that is freed from now on. */
    mdb_reader_check(store->env, NULL);
    cache_trim(store->cache);
    if (store->batch)
        return;
    store->fault = mdb_txn_begin(store->env, NULL, 0, &store->batch);
    store->current = store->batch;
}

void store_abort(Store *store)
{
    tree_close_cursors(store);
    g_clear_pointer(&store->batch, mdb_txn_abort);
    if (store->changed)
        cache_clear(store->cache);
    store->changed = false;
    store->current = NULL;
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
    int result = mdb_txn_begin(store->env, NULL, 0, &store->batch);
    store_abort(store);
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

CommitResult store_commit(Store *store, GError **error)
{
    rows_save(store);
    tree_close_cursors(store);
    if (!store->fault)
        store->fault = mdb_txn_commit(g_steal_pointer(&store->batch));
    store->changed = store->fault != 0;
    store_abort(store);
    int fault = store->fault == EIO ? cause_of_io_error(store) : store->fault;
    if (!fault)
        return COMMIT_DONE;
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

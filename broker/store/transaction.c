/* Batches and their steps, and what each kind of failure means. */
#include <errno.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "broker/store/engine.h"

enum {
    MAP_GROWTH = 4,
    NEARLY_FULL_BYTES = 1 << 20,
};

void store_begin(Store *store)
{
    store->fault = mdb_txn_begin(store->env, NULL, 0, &store->batch);
    store->current = store->batch;
}

void store_abort(Store *store)
{
    g_clear_pointer(&store->batch, mdb_txn_abort);
    store->current = NULL;
}

bool store_is_spoiled(const Store *store)
{
    return store->fault != 0;
}

void store_step_begin(Store *store)
{
    if (!store->fault)
        store->fault = mdb_txn_begin(store->env, store->batch, 0, &store->current);
}

void store_step_end(Store *store, bool keep)
{
    if (store->current == store->batch)
        return;
    if (keep && !store->fault)
        store->fault = mdb_txn_commit(store->current);
    else
        mdb_txn_abort(store->current);
    store->current = store->batch;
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

static bool disk_is_full(const Store *store)
{
    struct statvfs disk;
    return statvfs(store->folder, &disk) == 0 && disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES;
}

CommitResult store_commit(Store *store, GError **error)
{
    if (!store->fault)
        store->fault = mdb_txn_commit(g_steal_pointer(&store->batch));
    store_abort(store);
    /* LMDB reports a short write as EIO, whatever cut it short. */
    int fault = store->fault == EIO && disk_is_full(store) ? ENOSPC : store->fault;
    if (!fault)
        return COMMIT_DONE;
    if (fault == MDB_MAP_FULL)
        return grow(store, error);
    if (fault == MDB_CORRUPTED || fault == MDB_PAGE_NOTFOUND)
        error_set(error, ERROR_STORAGE, "the store in %s is damaged; " DAMAGE_ADVICE, store->folder);
    else
        error_set(error, ERROR_STORAGE, "cannot write to the store in %s: %s", store->folder,
                  mdb_strerror(fault));
    return fault == EIO || fault == MDB_PANIC ? COMMIT_BROKEN : COMMIT_REFUSED;
}

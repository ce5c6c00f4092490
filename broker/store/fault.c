/* What each kind of failure means, and what is done about it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "broker/store/engine.h"

enum {
    MAP_GROWTH = 4,
    PROBE_BYTES = 1 << 20,
};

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

/* A commit that ran out of room took all there was, perhaps the reserve too, for pages that nothing uses. */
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

CommitResult span_give_up(Store *store, GError **error)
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

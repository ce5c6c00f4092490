/* What each kind of failure means, and what is done about it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "broker/store/internal.h"

enum {
    MAP_GROWTH = 4,
    TRIAL_ALLOCATION_BYTES = 1 << 20,
};

static CommitResult grow_map(Store *store, GError **error)
{
    MDB_envinfo info;
    mdb_env_info(store->env, &info);
    int result = mdb_env_set_mapsize(store->env, info.me_mapsize * MAP_GROWTH);
    if (!result)
        return COMMIT_AGAIN;
    error_set(error, ERROR_STORAGE, "the store in %s cannot grow: %s", store->folder, mdb_strerror(result));
    return COMMIT_BROKEN;
}

static bool is_out_of_space(int failure)
{
    return failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
}

/*
 * LMDB reports every short write as EIO. Trying to allocate more space tells whether the disk is really full.
 */
static int cause_of_io_error(const Store *store)
{
    int fd = -1;
    mdb_env_get_fd(store->env, &fd);
    int cause = posix_fallocate(fd, store_size(store), TRIAL_ALLOCATION_BYTES);
    return is_out_of_space(cause) ? cause : EIO;
}

/*
 * If the write of a commit's meta page failed, the outcome is unknown. LMDB reports that only to the next
 * transaction.
 */
static bool is_commit_in_doubt(Store *store)
{
    int result = mdb_txn_begin(store->env, NULL, 0, &store->write_txn);
    write_txn_abort(store);
    return result == MDB_PANIC;
}

/*
 * A commit that ran out of space has filled the disk, perhaps even the reserve's space, with pages that are
 * now unused.
 */
static void truncate_unused_pages(const Store *store)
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

CommitResult write_txn_fail(Store *store, GError **error)
{
    store_abort(store);
    int failure = store->failure == EIO ? cause_of_io_error(store) : store->failure;
    if (failure == MDB_MAP_FULL)
        return grow_map(store, error);
    if (failure == MDB_CORRUPTED || failure == MDB_PAGE_NOTFOUND)
        fail_damaged(error, store->folder, store->damage ? store->damage : "a row is missing or altered");
    else if (is_out_of_space(failure))
        error_set(error, ERROR_STORAGE,
                  "cannot write to the store in %s: %s (make room there, or `lead team purge`)",
                  store->folder, mdb_strerror(failure));
    else
        error_set(error, ERROR_STORAGE, "cannot write to the store in %s: %s", store->folder,
                  mdb_strerror(failure));
    if (failure == EIO || is_commit_in_doubt(store))
        return COMMIT_BROKEN;
    if (is_out_of_space(failure))
        truncate_unused_pages(store);
    return COMMIT_REFUSED;
}

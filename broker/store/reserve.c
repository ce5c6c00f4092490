#include "broker/store/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "broker/store/internal.h"

enum {
    UNIT_BYTES = 2 << 20,
    MIN_UNITS = 2,
    MAX_UNITS = 32,
    STEP_BYTES = 64 << 10,
};

static int open_reserve(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "reserve", NULL);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

static off_t target_size(const char *folder)
{
    int64_t units = MIN_UNITS + store_data_size(folder) / UNIT_BYTES;
    /* The journal's changes take more room as LMDB pages, and a stop's checkpoint has to write them too. */
    return MIN(units, MAX_UNITS) * UNIT_BYTES + 2 * journal_size(folder) / STEP_BYTES * STEP_BYTES;
}

bool reserve_fill(const char *folder)
{
    g_auto(Descriptor) fd = open_reserve(folder);
    off_t size = lseek(fd, 0, SEEK_END), target = target_size(folder);
    while (size >= 0 && size < target && posix_fallocate(fd, size, STEP_BYTES) == 0)
        size += STEP_BYTES;
    return size >= target;
}

int64_t store_growth_mark(const Store *store)
{
    MDB_envinfo info;
    mdb_env_info(store->env, &info);
    return (int64_t)(info.me_last_txnid * JOURNAL_BYTES + store->journalled) / STEP_BYTES;
}

bool reserve_release(const char *folder, ReserveShare share)
{
    if (share == RESERVE_NONE)
        return false;
    g_auto(Descriptor) fd = open_reserve(folder);
    off_t kept = share == RESERVE_HALF ? target_size(folder) / 2 : 0;
    if (lseek(fd, 0, SEEK_END) <= kept || ftruncate(fd, kept) != 0)
        return false;
    /* A journalling file system reuses the freed blocks only after a sync. */
    fsync(fd);
    return true;
}

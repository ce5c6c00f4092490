/* Creating and opening a store, and refusing one that is damaged. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "broker/store/internal.h"

#define INITIAL_MAP_BYTES ((size_t)64 << 20)
#define LOCK_FILE "lock.mdb"

enum {
    LOCK_FILE_BYTES = 8192,
};

void store_close(Store *store)
{
    write_txn_abort(store);
    g_clear_pointer(&store->env, mdb_env_close);
    if (store->is_recovered && !store->journalled)
        journal_remove(store->journal);
    journal_free(store->journal);
    g_byte_array_unref(store->changes);
    cache_free(store->cache);
    g_byte_array_unref(store->buffer);
    g_free(store->folder);
    g_free(store);
}

int64_t store_data_size(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, STORE_DATA_FILE, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : errno == ENOENT ? 0 : -1;
}

int64_t store_size(const Store *store)
{
    return store_data_size(store->folder);
}

bool fail_damaged(GError **error, const char *folder, const char *how)
{
    return fail(error, ERROR_STORAGE, "the store in %s is damaged: %s; " DAMAGE_ADVICE, folder, how);
}

bool fail_to_open(GError **error, const char *folder, int result)
{
    if (result == MDB_INVALID || result == MDB_VERSION_MISMATCH || result == MDB_CORRUPTED)
        return fail_damaged(error, folder, "its file does not begin as a store does");
    return fail(error, ERROR_STORAGE, "cannot open the store in %s: %s", folder, mdb_strerror(result));
}

/* LMDB maps its lock file without allocating blocks, so a full disk would otherwise show as SIGBUS. */
static int make_lock_file(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, LOCK_FILE, NULL);
    g_auto(Descriptor) fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = fd >= 0 ? posix_fallocate(fd, 0, LOCK_FILE_BYTES) : 0;
    if (result)
        unlink(path);
    return result;
}

int environment_open(const char *folder, unsigned flags, MDB_env **env)
{
    int fd = -1;
    int result = make_lock_file(folder);
    if (!result)
        result = mdb_env_create(env);
    if (!result)
        result = mdb_env_set_mapsize(*env, INITIAL_MAP_BYTES);
    if (!result)
        result = mdb_env_open(*env, folder, flags, 0600);
    if (!result)
        result = mdb_env_get_fd(*env, &fd);
    if (!result)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return result;
}

static AppendResult append_to_journal(void *journal, uint64_t transaction, Bytes changes,
                                      G_GNUC_UNUSED GError **error)
{
    return journal_append(journal, transaction, changes);
}

Store *store_attach(const char *folder, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->folder = g_strdup(folder);
    store->cache = cache_new();
    store->buffer = g_byte_array_new();
    store->journal = journal_new(folder);
    store->log = (Log){append_to_journal, .data = store->journal};
    store->changes = g_byte_array_new();
    int result = environment_open(folder, 0, &store->env);
    if (!result) {
        store_begin(store);
        result = store->failure ? store->failure : mdb_dbi_open(store->write_txn, NULL, 0, &store->rows);
    }
    return !result || fail_to_open(error, folder, result) ? g_steal_pointer(&store) : NULL;
}

static bool write_format_row(const char *folder, GError **error)
{
    g_autoptr(Store) store = store_attach(folder, error);
    if (!store)
        return false;
    store_put_number(store, FORMAT_KEY, STORE_FORMAT);
    return write_txn_commit(store, error) == COMMIT_DONE;
}

/*
 * The store is built in another folder and then renamed, so a store without a format row can only be a
 * damaged one.
 */
static bool create_store(const char *folder, GError **error)
{
    g_autofree char *temp_folder = g_strconcat(folder, ".new", NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    return tree_remove(temp_folder, error) && folder_make(temp_folder, error) &&
           write_format_row(temp_folder, error) && folder_sync(temp_folder, error) &&
           (rename(temp_folder, folder) == 0 ||
            fail_errno(error, ERROR_STORAGE, "cannot create %s", folder)) &&
           folder_sync(parent, error);
}

bool store_format_check(const char *folder, MDB_txn *txn, MDB_dbi rows, GError **error)
{
    Key key = FORMAT_KEY;
    MDB_val mdb_key = {key.size, key.bytes}, value;
    uint64_t big_endian = 0;
    if (mdb_get(txn, rows, &mdb_key, &value) == 0 && row_strip_checksum(&mdb_key, &value) &&
        value.mv_size == sizeof big_endian)
        memcpy(&big_endian, value.mv_data, sizeof big_endian);
    uint64_t format = GUINT64_FROM_BE(big_endian);
    if (format > STORE_FORMAT)
        return fail(error, ERROR_STORAGE,
                    "the store in %s has format %" PRIu64
                    ", which is newer than this squadbus's %d; upgrade squadbus",
                    folder, format, STORE_FORMAT);
    return format > 0 || fail_damaged(error, folder, "it does not say what format it has");
}

static bool check_not_restoring(const char *folder, GError **error)
{
    g_autofree char *marker = g_strconcat(folder, STORE_RESTORING_SUFFIX, NULL);
    return access(marker, F_OK) != 0 ||
           fail(error, ERROR_STORAGE, "a restore of %s did not finish; run `lead broker restore FILE` again",
                folder);
}

bool store_folder_check(const char *folder, GError **error)
{
    if (!check_not_restoring(folder, error))
        return false;
    int64_t size = store_data_size(folder);
    if (size < 0)
        return fail_errno(error, ERROR_STORAGE, "cannot open the store in %s", folder);
    /* LMDB would take an empty file for a new store. */
    return size > 0 ||
           fail(error, ERROR_STORAGE,
                "the store in %s has been emptied; " DAMAGE_ADVICE ", or remove that folder to start anew",
                folder);
}

/*
 * Moves an earlier broker's journal into LMDB. If the disk is full, the journal is kept instead, and is
 * synced because its last entry may not have been.
 */
static bool recover_journal(Store *store, GError **error)
{
    g_autoptr(JournalCopy) copy = journal_copy(store->folder, error);
    if (!copy || !journal_recover(copy, mdb_txn_id(store->write_txn), store->changes, error))
        return false;
    store->journalled = store->changes->len;
    store->is_recovered = true;
    if (!store->journalled)
        return true;
    write_txn_abort(store);
    g_autoptr(GError) cause = NULL;
    CommitResult result = store_checkpoint(store, &cause);
    if (result == COMMIT_BROKEN)
        return fail(error, ERROR_STORAGE, "%s", cause->message);
    store->checkpoints_owed = result != COMMIT_DONE;
    return result == COMMIT_DONE || journal_sync(store->folder, error);
}

Store *store_open(const char *folder, GError **error)
{
    if (access(folder, F_OK) != 0 && !(check_not_restoring(folder, error) && create_store(folder, error)))
        return NULL;
    g_autoptr(Store) store = store_folder_check(folder, error) ? store_attach(folder, error) : NULL;
    if (!store || !store_format_check(folder, store->write_txn, store->rows, error) ||
        !recover_journal(store, error))
        return NULL;
    return g_steal_pointer(&store);
}

/* Creating and opening a store, and refusing one that is not sound. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "broker/store/engine.h"

#define FIRST_MAP_BYTES ((size_t)64 << 20)

void store_close(Store *store)
{
    store_abort(store);
    g_clear_pointer(&store->env, mdb_env_close);
    g_byte_array_unref(store->buffer);
    g_free(store->folder);
    g_free(store);
}

/* -1 if there is none. */
static int64_t data_size(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, STORE_DATA_FILE, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

int64_t store_size(const Store *store)
{
    return data_size(store->folder);
}

static int open_environment(Store *store)
{
    int fd = -1;
    int result = mdb_env_create(&store->env);
    if (!result)
        result = mdb_env_set_mapsize(store->env, FIRST_MAP_BYTES);
    if (!result)
        result = mdb_env_open(store->env, store->folder, 0, 0600);
    if (!result)
        result = mdb_env_get_fd(store->env, &fd);
    if (result)
        return result;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    store_begin(store);
    return store->fault ? store->fault : mdb_dbi_open(store->batch, NULL, 0, &store->rows);
}

/* Returns it with a batch begun. */
static Store *attach(const char *folder, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->folder = g_strdup(folder);
    store->buffer = g_byte_array_new();
    int result = open_environment(store);
    if (!result)
        return g_steal_pointer(&store);
    error_set(error, ERROR_STORAGE, "cannot open the store in %s: %s%s", folder, mdb_strerror(result),
              result < 0 ? "; " DAMAGE_ADVICE : "");
    return NULL;
}

static bool fill_new(const char *folder, GError **error)
{
    g_autoptr(Store) store = attach(folder, error);
    if (!store)
        return false;
    store_put_number(store, FORMAT_KEY, STORE_FORMAT);
    return store_commit(store, error) == COMMIT_DONE;
}

/* It appears whole or not at all, so a store without a format can only be a damaged one. */
static bool create(const char *folder, GError **error)
{
    g_autofree char *draft = g_strconcat(folder, ".new", NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    return tree_remove(draft, error) && folder_make(draft, error) && fill_new(draft, error) &&
           folder_sync(draft, error) &&
           (rename(draft, folder) == 0 || fail_errno(error, ERROR_STORAGE, "cannot create %s", folder)) &&
           folder_sync(parent, error);
}

static bool check_format(Store *store, GError **error)
{
    int64_t format = store_get_number(store, FORMAT_KEY);
    if (format > STORE_FORMAT)
        return fail(error, ERROR_STORAGE,
                    "the store in %s has format %" PRId64
                    ", which is newer than this squadbus's %d; upgrade it",
                    store->folder, format, STORE_FORMAT);
    if (format < 1)
        store_report_damage(store);
    return store_commit(store, error) == COMMIT_DONE;
}

Store *store_open(const char *folder, GError **error)
{
    if (access(folder, F_OK) != 0 && !create(folder, error))
        return NULL;
    /* LMDB would take it for a new one. */
    if (data_size(folder) <= 0) {
        error_set(error, ERROR_STORAGE,
                  "the store in %s has been emptied; " DAMAGE_ADVICE ", or remove that folder to start anew",
                  folder);
        return NULL;
    }
    g_autoptr(Store) store = attach(folder, error);
    return store && check_format(store, error) ? g_steal_pointer(&store) : NULL;
}

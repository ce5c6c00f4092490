/* Making a store from rows. */
#include "base/files.h"
#include "broker/store/internal.h"
#include "broker/store/snapshot.h"

enum {
    BATCH_BYTES = 16 << 20,
};

/* A batch is kept until it is committed, because it is written again if the map has to grow. */
struct Loader {
    Store *store;
    Arena *arena;
    LIST_OF(Row) rows;
    size_t bytes;
};

Loader *loader_new(const char *folder, GError **error)
{
    Store *store = folder_make(folder, error) ? store_attach(folder, error) : NULL;
    if (!store)
        return NULL;
    Loader *loader = g_new(Loader, 1);
    *loader = (Loader){.store = store, .arena = arena_new()};
    return loader;
}

void loader_free(Loader *loader)
{
    store_close(loader->store);
    arena_free(loader->arena);
    g_free(loader);
}

static bool flush(Loader *loader, GError **error)
{
    Store *store = loader->store;
    CommitResult result = COMMIT_AGAIN;
    while (result == COMMIT_AGAIN) {
        store_begin(store);
        LIST_EACH (row, loader->rows)
            if (!store->failure)
                store->failure =
                    mdb_put(store->write_txn, store->rows, &(MDB_val){row->key.size, (void *)row->key.data},
                            &(MDB_val){row->value.size, (void *)row->value.data}, MDB_APPEND);
        result = write_txn_commit(store, error);
    }
    arena_free(loader->arena);
    *loader = (Loader){.store = store, .arena = arena_new()};
    return result == COMMIT_DONE;
}

static Bytes copy_into_batch(Loader *loader, Bytes bytes)
{
    loader->bytes += bytes.size;
    return (Bytes){arena_copy(loader->arena, bytes.data, bytes.size), bytes.size};
}

bool loader_add(Loader *loader, Row row, GError **error)
{
    Row copy = {copy_into_batch(loader, row.key), copy_into_batch(loader, row.value)};
    *LIST_PUSH(loader->arena, &loader->rows) = copy;
    return loader->bytes < BATCH_BYTES || flush(loader, error);
}

bool loader_finish(Loader *loader, GError **error)
{
    return flush(loader, error) && folder_sync(loader->store->folder, error);
}

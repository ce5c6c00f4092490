#include "broker/store/snapshot.h"

#include <string.h>
#include <unistd.h>

#include "broker/store/internal.h"
#include "broker/store/isolate.h"

enum {
    /*
     * A probe reads this much. The rows that belong to no team come first, and a starting broker reads only
     * those.
     */
    PROBE_BYTES = 8 << 20,
    /* LMDB keeps its list of free pages as database 0. */
    FREE_PAGES_DBI = 0,
    META_PAGES = 2,
};

typedef struct {
    const char *folder;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi rows;
    size_t last_page, page_bytes;
    GByteArray *changes; /* the changes that are only in the journal */
} Snapshot;

static void snapshot_clear(Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->txn, mdb_txn_abort);
    g_clear_pointer(&snapshot->env, mdb_env_close);
    g_clear_pointer(&snapshot->changes, g_byte_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_cursor, mdb_cursor_close)

static int begin_read(Snapshot *snapshot)
{
    int result = environment_open(snapshot->folder, MDB_RDONLY, &snapshot->env);
    /* The broker may grow the map at any time. Size 0 adopts the new one. */
    while (!result &&
           (result = mdb_txn_begin(snapshot->env, NULL, MDB_RDONLY, &snapshot->txn)) == MDB_MAP_RESIZED)
        result = mdb_env_set_mapsize(snapshot->env, 0);
    if (result)
        return result;
    MDB_envinfo info;
    MDB_stat status;
    mdb_env_info(snapshot->env, &info);
    mdb_env_stat(snapshot->env, &status);
    snapshot->last_page = info.me_last_pgno;
    snapshot->page_bytes = status.ms_psize;
    return mdb_dbi_open(snapshot->txn, NULL, 0, &snapshot->rows);
}

static bool snapshot_open(Snapshot *snapshot, GError **error)
{
    const char *folder = snapshot->folder;
    g_autoptr(JournalCopy) journal = store_folder_check(folder, error) ? journal_copy(folder, error) : NULL;
    if (!journal)
        return false;
    int result = begin_read(snapshot);
    if (result)
        return fail_to_open(error, folder, result);
    snapshot->changes = g_byte_array_new();
    return store_format_check(folder, snapshot->txn, snapshot->rows, error) &&
           journal_recover(journal, mdb_txn_id(snapshot->txn) + 1, snapshot->changes, error);
}

/* A writer would put new rows on whatever pages the list names, so a wrong list would destroy data. */
static bool page_list_is_valid(const Snapshot *snapshot, const MDB_val *list)
{
    size_t count, page;
    if (list->mv_size < sizeof count)
        return false;
    memcpy(&count, list->mv_data, sizeof count);
    if (count >= list->mv_size / sizeof page)
        return false;
    for (size_t i = 1; i <= count; i++) {
        memcpy(&page, (const char *)list->mv_data + i * sizeof page, sizeof page);
        if (page < META_PAGES || page > snapshot->last_page)
            return false;
    }
    return true;
}

static bool check_free_pages(const Snapshot *snapshot, GError **error)
{
    g_autoptr(MDB_cursor) cursor = NULL;
    MDB_val key, list;
    int result = mdb_cursor_open(snapshot->txn, FREE_PAGES_DBI, &cursor);
    while (!result && !(result = mdb_cursor_get(cursor, &key, &list, MDB_NEXT)))
        result = page_list_is_valid(snapshot, &list) ? 0 : MDB_CORRUPTED;
    return result == MDB_NOTFOUND || fail_damaged(error, snapshot->folder, "its list of free pages is wrong");
}

bool row_is_valid(Row row)
{
    return row.key.size > 0 && row.key.size <= KEY_CAPACITY &&
           row_strip_checksum(&(MDB_val){row.key.size, (void *)row.key.data},
                              &(MDB_val){row.value.size, (void *)row.value.data});
}

/* Stops early, and succeeds, once it has read `max_bytes` bytes. */
static bool read_rows(const Snapshot *snapshot, size_t max_bytes, RowVisitor visit, void *data,
                      GError **error)
{
    g_autoptr(MDB_cursor) cursor = NULL;
    MDB_val key, value, previous = {0};
    size_t count = 0, bytes = 0;
    int result = mdb_cursor_open(snapshot->txn, snapshot->rows, &cursor);
    while (!result && !(result = mdb_cursor_get(cursor, &key, &value, MDB_NEXT))) {
        Row row = {{key.mv_data, key.mv_size}, {value.mv_data, value.mv_size}};
        if (!row_is_valid(row))
            return fail_damaged(error, snapshot->folder, "a row does not match its checksum");
        if (count++ && mdb_cmp(snapshot->txn, snapshot->rows, &previous, &key) >= 0)
            return fail_damaged(error, snapshot->folder, "its rows are out of order");
        if (visit && !visit(data, row, error))
            return false;
        previous = key;
        bytes += key.mv_size + value.mv_size;
        if (bytes >= max_bytes)
            return true;
    }
    MDB_stat status;
    return (result == MDB_NOTFOUND && mdb_stat(snapshot->txn, snapshot->rows, &status) == 0 &&
            status.ms_entries == count) ||
           fail_damaged(error, snapshot->folder, "rows are missing");
}

/* Merges the journal's changes with LMDB's rows, which are visited in the order of their keys. */
typedef struct {
    GTreeNode *next; /* the first change that has not been visited, in a sorted set of Row */
    RowVisitor visit;
    void *data;
} Overlay;

/* Orders rows as LMDB does. */
static int compare_keys(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    Bytes a = ((const Row *)first)->key, b = ((const Row *)second)->key;
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static bool visit_next_change(Overlay *overlay, GError **error)
{
    const Row *change = g_tree_node_key(overlay->next);
    overlay->next = g_tree_node_next(overlay->next);
    return !change->value.size || overlay->visit(overlay->data, *change, error);
}

/* A RowVisitor that visits the changes up to this row, and then the row unless a change has replaced it. */
static bool overlay_visit_row(void *data, Row row, GError **error)
{
    Overlay *overlay = data;
    for (int order;
         overlay->next && (order = compare_keys(g_tree_node_key(overlay->next), &row, NULL)) <= 0;) {
        if (!visit_next_change(overlay, error))
            return false;
        if (order == 0)
            return true;
    }
    return overlay->visit(overlay->data, row, error);
}

/* Visits the changes whose keys come after LMDB's last row. */
static bool overlay_finish(Overlay *overlay, GError **error)
{
    while (overlay->next)
        if (!visit_next_change(overlay, error))
            return false;
    return true;
}

bool snapshot_read(const char *folder, const LogTail *tail, RowVisitor visit, void *data, GError **error)
{
    g_auto(Snapshot) snapshot = {.folder = folder};
    if (!snapshot_open(&snapshot, error))
        return false;
    LogPosition position = position_read(snapshot.txn, snapshot.rows);
    if (tail && !tail->read(tail->data, &position, snapshot.changes, error))
        return false;
    g_autoptr(GTree) latest = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    Bytes changes = {snapshot.changes->data, snapshot.changes->len};
    for (Row change; changes_take(&changes, &change);)
        g_tree_replace(latest, g_memdup2(&change, sizeof change), NULL);
    Overlay overlay = {g_tree_node_first(latest), visit, data};
    return check_free_pages(&snapshot, error) &&
           read_rows(&snapshot, SIZE_MAX, overlay_visit_row, &overlay, error) &&
           overlay_finish(&overlay, error);
}

static bool probe_job(void *folder, GError **error)
{
    g_auto(Snapshot) snapshot = {.folder = folder};
    if (!snapshot_open(&snapshot, error))
        return false;
    /*
     * A healthy file can be short too, if its last pages are free. Only reading all its rows tells the two
     * cases apart.
     */
    bool is_short = (size_t)store_data_size(folder) / snapshot.page_bytes <= snapshot.last_page;
    return check_free_pages(&snapshot, error) &&
           read_rows(&snapshot, is_short ? SIZE_MAX : PROBE_BYTES, NULL, NULL, error);
}

bool snapshot_probe(const char *folder, GError **error)
{
    return access(folder, F_OK) != 0 || run_isolated(folder, probe_job, (void *)folder, 0, error);
}

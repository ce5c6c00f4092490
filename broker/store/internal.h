/* Declarations that only the store's own files use. */
#pragma once

#include <lmdb.h>

#include "broker/store/cache.h"
#include "broker/store/log.h"

#define STORE_DATA_FILE "data.mdb"
/* The key of the row that holds the store's format. Table 0 of team 0 is reserved for the store itself. */
#define FORMAT_KEY KEY(0, 0)
#define DAMAGE_ADVICE "`lead broker restore FILE` brings back a backup"

enum {
    STORE_CURSORS = 32,
};

/* A step's undo log: the old values of the rows that it has written, in order. */
typedef struct {
    Arena *arena; /* NULL outside a step */
    LIST_OF(Row) rows;
    guint changes; /* the length of `store->changes` when the step began */
} Undo;

struct Store {
    char *folder;
    MDB_env *env;
    MDB_dbi rows;
    MDB_txn *write_txn; /* stays open from one checkpoint to the next */
    MDB_txn *current;   /* `write_txn`, or the nested transaction of a large step */
    bool write_txn_dirty;
    Journal *journal;
    Log log;                    /* the journal, or a shared log in its place */
    LogPosition saved_position; /* of a shared log, at the last checkpoint */
    GByteArray *changes;        /* all changes since the checkpoint: the journal's, and then the batch's */
    guint journalled;           /* how many of those bytes the journal has */
    bool exceeds_journal;       /* the batch must go straight to LMDB, as when it is too large to list */
    int checkpoints_owed; /* how many commits must go straight to LMDB before the journal is used again */
    MDB_cursor *cursors[STORE_CURSORS];
    bool is_recovered; /* any journal that an earlier broker left has been read */
    Undo undo;
    ArenaSpace undo_space;
    Cache *cache;
    bool changed;       /* the batch has changed something, perhaps only in the cache */
    int failure;        /* why the batch has failed: an errno or an LMDB code, or 0 */
    const char *damage; /* what store_report_damage was told, if that was the failure */
    GByteArray *buffer;
    int64_t work; /* see store_work */
};

/*
 * LMDB has no checksums, so each stored value ends with a checksum of its key and itself. This verifies and
 * removes it.
 */
bool row_strip_checksum(const MDB_val *key, MDB_val *value);

/* Writes the changes that wait in the cache. */
void rows_save(Store *store);
/* Commits the write transaction, which makes a checkpoint that includes the current batch. */
CommitResult write_txn_commit(Store *store, GError **error);
void write_txn_abort(Store *store);
/* Ends a batch that has failed. It never returns COMMIT_DONE. */
CommitResult write_txn_fail(Store *store, GError **error);

LogPosition position_read(MDB_txn *txn, MDB_dbi rows);
/* Puts the shared log's position into the write transaction. */
void position_write(Store *store);

/* The size of the data file. Returns 0 if there is no such file, and -1 with errno set on any other error. */
int64_t store_data_size(const char *folder);
/* Refuses a store whose data file is empty, or whose restore did not finish. */
bool store_folder_check(const char *folder, GError **error);
bool store_format_check(const char *folder, MDB_txn *txn, MDB_dbi rows, GError **error);

/* Returns an errno or an LMDB code. The caller closes `env` whenever it is set. */
int environment_open(const char *folder, unsigned flags, MDB_env **env);
/* Opens the store without checking it, and begins a batch. */
Store *store_attach(const char *folder, GError **error);

/* These set the error and return false. */
bool fail_damaged(GError **error, const char *folder, const char *how);
bool fail_to_open(GError **error, const char *folder, int result);

/* What the files of the store share, and nobody else sees. */
#pragma once

#include <lmdb.h>

#include "broker/store/cache.h"
#include "broker/store/journal.h"
#include "broker/store/store.h"

#define STORE_DATA_FILE "data.mdb"
/* Table 0 of no team is the store's own. */
#define FORMAT_KEY KEY(0, 0)
#define DAMAGE_ADVICE "`lead broker restore FILE` brings back a backup"

enum {
    STORE_CURSORS = 32,
};

/* The changes that would take a step back, in the order of its writes. */
typedef struct {
    Arena *arena; /* NULL outside a step */
    LIST_OF(Row) rows;
    guint changes; /* the length of the store's when it began */
} Undo;

struct Store {
    char *folder;
    MDB_env *env;
    MDB_dbi rows;
    MDB_txn *write_txn; /* from one checkpoint to the next */
    MDB_txn *current;   /* the write_txn, or a large step in it */
    bool write_txn_dirty;
    Journal *journal;
    GByteArray *changes;  /* since the checkpoint: those that the journal has, and then the batch's */
    guint journalled;     /* the length of the former */
    bool exceeds_journal; /* the batch has changes that are not among them */
    int checkpoints_owed; /* before the journal takes more */
    MDB_cursor *cursors[STORE_CURSORS];
    bool is_recovered; /* the file that an earlier broker left has been read */
    Undo undo;
    Cache *cache;
    bool changed;       /* by this batch, perhaps only in the cache */
    int failure;        /* what spoiled the batch: an errno or an LMDB code */
    const char *damage; /* what store_report_damage was told, if that was the failure */
    GByteArray *buffer;
};

/* LMDB has no checksums, so each value ends with one, of its key and itself. This takes it off. */
bool row_strip_checksum(const MDB_val *key, MDB_val *value);

/* Writes the changes that wait in the cache. */
void rows_save(Store *store);
/* A checkpoint that has the batch too. */
CommitResult write_txn_commit(Store *store, GError **error);
void write_txn_abort(Store *store);
/* Ends a spoiled batch. Never COMMIT_DONE. */
CommitResult write_txn_fail(Store *store, GError **error);

/* Of the data file: 0 if there is none, and -1, with errno set, if it cannot be told. */
int64_t data_size(const char *folder);
/* Refuses a store that is emptied, or half restored. */
bool folder_check(const char *folder, GError **error);
bool format_check(const char *folder, MDB_txn *txn, MDB_dbi rows, GError **error);

/* Returns an errno or an LMDB code. The caller closes `env` whenever it is set. */
int environment_open(const char *folder, unsigned flags, MDB_env **env);
/* Makes no checks, and returns it with a batch begun. */
Store *store_attach(const char *folder, GError **error);

/* Both return false. */
bool fail_damaged(GError **error, const char *folder, const char *how);
bool fail_to_open(GError **error, const char *folder, int result);

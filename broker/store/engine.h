/* What the files of the store share, and nobody else sees. */
#pragma once

#include <lmdb.h>

#include "broker/store/store.h"

#define STORE_DATA_FILE "data.mdb"
/* Table 0 of no team is the store's own. */
#define FORMAT_KEY KEY(0, 0)
#define DAMAGE_ADVICE "`lead broker restore FILE` brings back a backup"

struct Store {
    char *folder;
    MDB_env *env;
    MDB_dbi rows;
    MDB_txn *batch;
    MDB_txn *current; /* the batch, or a step in it */
    int fault;        /* what spoiled the batch: an errno or an LMDB code */
    GByteArray *buffer;
};

/* LMDB has no checksums, so each value ends with one, of its key and itself. This takes it off. */
bool row_unseal(const MDB_val *key, MDB_val *value);

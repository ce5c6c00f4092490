/*
 * An LMDB commit writes every changed page and syncs twice, which is slow. So one LMDB transaction stays open
 * over many batches, and each batch is made durable by one entry in the journal and one sync. An entry counts
 * only while the transaction that it names is LMDB's next one. Committing that transaction, a checkpoint,
 * voids all its entries at once.
 */
#pragma once

#include "schemas/descriptors.h"

/*
 * A row as it is stored, so the value ends with its checksum. In a list of changes, an empty value deletes
 * the row.
 */
typedef struct {
    Bytes key, value;
} Row;

/* The row is valid only during the call. */
typedef bool (*RowVisitor)(void *data, Row row, GError **error);

void changes_add(GByteArray *changes, Row change);
/* Removes the first change from the list. Returns false if no complete change is left. */
bool changes_take(Bytes *changes, Row *change);

enum {
    JOURNAL_BYTES = 4 << 20,
};

typedef struct Journal Journal;

/* The file is created only when the first entry is appended. */
Journal *journal_new(const char *folder);
void journal_free(Journal *journal);
/* Call this only when a checkpoint has stored all of the journal's entries. */
void journal_remove(Journal *journal);
/* Syncs a journal that an earlier broker left, and may not have synced. */
bool journal_sync(const char *folder, GError **error);
int64_t journal_size(const char *folder);

typedef enum {
    APPEND_DONE,
    /* Nothing was written, because the journal is full, the disk is nearly full, or the write was refused. */
    APPEND_DECLINED,
    /* The entry may or may not count. errno has the cause. */
    APPEND_IN_DOUBT,
    /* Only a shared log refuses a batch. If the entry counts after all, the copy will get it by replay. */
    APPEND_REFUSED,
} AppendResult;

/* After any result but APPEND_DONE, no more entries may be appended for that transaction. */
AppendResult journal_append(Journal *journal, uint64_t transaction, Bytes changes);

/*
 * A copy of the journal, which a broker may be writing meanwhile. Take the copy before beginning the LMDB
 * transaction.
 */
typedef struct JournalCopy JournalCopy;

JournalCopy *journal_copy(const char *folder, GError **error);
void journal_copy_free(JournalCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JournalCopy, journal_copy_free)
/*
 * Appends the changes of that transaction's entries to `changes`. A torn last entry is ignored, and any other
 * damage is an error.
 */
bool journal_recover(const JournalCopy *copy, uint64_t transaction, GByteArray *changes, GError **error);

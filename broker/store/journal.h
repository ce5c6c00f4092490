/*
 * An LMDB commit writes every page that changed, and syncs twice. So one LMDB transaction stays open over
 * many batches, and each of those is made durable by an entry in this file, with one sync. Entries count only
 * while the transaction that they name is the next one: its commit, the checkpoint, voids them all at once.
 */
#pragma once

#include "schemas/descriptors.h"

/* As it is stored: the value ends with its checksum. In a change, an empty one deletes the row. */
typedef struct {
    Bytes key, value;
} Row;

/* The row ends with the call. */
typedef bool (*RowVisitor)(void *data, Row row, GError **error);

void changes_add(GByteArray *changes, Row change);
/* Takes the first one off. False if no whole one is left. */
bool changes_take(Bytes *changes, Row *change);

enum {
    JOURNAL_BYTES = 4 << 20,
};

typedef struct Journal Journal;

/* It makes its file with its first entry. */
Journal *journal_new(const char *folder);
void journal_free(Journal *journal);
/* Once nothing in the file counts. */
void journal_remove(Journal *journal);
/* For a file that an earlier broker left, and may not have synced. */
bool journal_sync(const char *folder, GError **error);
int64_t journal_size(const char *folder);

typedef enum {
    APPEND_DONE,
    /* Nothing was written: the journal is full, or the disk nearly is, or it refused. */
    APPEND_DECLINED,
    /* The entry may or may not count. errno has the cause. */
    APPEND_IN_DOUBT,
} AppendResult;

/* After any but APPEND_DONE, it must be given no more for that transaction. */
AppendResult journal_append(Journal *journal, uint64_t transaction, Bytes changes);

/* The file at one moment, which a broker may be writing. Take it before asking LMDB for its transaction. */
typedef struct JournalCopy JournalCopy;

JournalCopy *journal_copy(const char *folder, GError **error);
void journal_copy_free(JournalCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JournalCopy, journal_copy_free)
/* Adds the changes of that transaction's entries. A torn last one is left out; other damage is refused. */
bool journal_recover(const JournalCopy *copy, uint64_t transaction, GByteArray *changes, GError **error);

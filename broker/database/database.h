/*
 * The PostgreSQL database that several brokers share. Each call is one statement unless it says otherwise,
 * and has a deadline. After a failure the error is ERROR_UNREACHABLE, a write may or may not have taken
 * effect, and the connection is closed. The simulation replaces everything that this header declares.
 */
#pragma once

#include "broker/store/log.h"
#include "schemas/types.h"

typedef struct Database Database;

/* A positive number that no other broker will choose. */
static inline int64_t random_id(void)
{
    return (int64_t)(((uint64_t)g_random_int() << 32 | g_random_int()) >> 1 | 1);
}

typedef enum {
    /* For a broker's main loop, which must notice a silent database within its lease. */
    DEADLINES_SHORT,
    /* For snapshots and backups. */
    DEADLINES_LONG,
} Deadlines;

/* Loads libpq and checks the URL, but does not connect. */
Database *database_new(const char *url, Deadlines deadlines, GError **error);
void database_free(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)
/* Names the database for people, without its password. */
const char *database_name(const Database *database);

/*
 * Waits up to `wait` milliseconds for a connection. An attempt that takes longer goes on in the background,
 * for a later call. A database that does not sync its commits is refused.
 */
bool database_connect(Database *database, int64_t wait, GError **error);
bool database_is_connected(const Database *database);

typedef struct {
    int64_t id;             /* LogPosition.store_id, or 0 if the database holds no store */
    const char *broker_key; /* the secret half */
    int64_t snapshot_seq;
} SharedStore;

bool database_read_store(Database *database, SharedStore *store, Arena *arena, GError **error);

/* The log. */

typedef struct {
    EntryId id;
    Bytes changes;
} LogEntry;

typedef LIST_OF(LogEntry) LogEntryList;

static inline void position_advance(LogPosition *position, const LogEntry *entry)
{
    enum {
        ROW_OVERHEAD_BYTES = 64
    };
    position->last = entry->id;
    position->bytes += ROW_OVERHEAD_BYTES + (int64_t)entry->changes.size;
}

/*
 * Adds the entry that follows `position`. `added` is false if the log has an entry with that number already,
 * or lacks the position's own entry.
 */
bool database_append(Database *database, const LogPosition *position, const LogEntry *entry, bool *added,
                     GError **error);
/*
 * Reads a few megabytes of the entries after `position`. `found` is false if the log lacks the position's own
 * entry.
 */
bool database_read_log(Database *database, const LogPosition *position, bool *found, LogEntryList *entries,
                       Arena *arena, GError **error);
/* Stops all the brokers, with this message, until a person clears it. */
bool database_mark_lost(Database *database, const char *message, GError **error);

/* The lease, which runs on the database's clock. A holder is a random number that a process has chosen. */

/* Succeeds if the lease has expired, is this holder's, or was handed to the home with this lead's key. */
bool database_take_lease(Database *database, int64_t holder, const char *lead_key, int64_t length,
                         bool *granted, GError **error);
/* Succeeds only if nobody else has taken the lease, however long ago it expired. */
bool database_renew_lease(Database *database, int64_t holder, int64_t length, bool *granted, GError **error);
/* For `length` milliseconds, only the home with the lead's key `successor` may then take the lease. */
bool database_release_lease(Database *database, int64_t holder, const char *successor, int64_t length,
                            GError **error);

/* The brokers. */

typedef struct {
    int64_t first_seq;       /* of the entries that the log still has */
    int64_t snapshot_due;    /* the LogPosition.bytes at which to take the next snapshot */
    const char *lost;        /* see database_mark_lost */
    BrokerEntryList brokers; /* the active one first, and the absent ones last */
} DatabaseView;

/* `holder` is 0 for a broker that stops. This also forgets the brokers that have long been absent. */
bool database_report(Database *database, const BrokerEntry *self, int64_t holder, int64_t applied,
                     GError **error);
/* Also checks again that the database syncs its commits. */
bool database_read_view(Database *database, DatabaseView *view, Arena *arena, GError **error);
/* Adds these keys to the revoked ones, and replaces the list with all of them. */
bool database_merge_revoked(Database *database, TextList *keys, Arena *arena, GError **error);

/* Snapshots. Each is written in one transaction, which one of the first two calls begins. */

/* Makes the tables and the first entry. `created` is false if another broker has just done so. */
bool database_begin_store(Database *database, const LogPosition *position, const char *broker_key,
                          bool *created, GError **error);
/* `is_wanted` is false unless the log has the position's entry, and the snapshot is older. */
bool database_begin_snapshot(Database *database, const LogPosition *position, bool *is_wanted,
                             GError **error);
bool database_put_part(Database *database, int64_t seq, int64_t part, Bytes changes, GError **error);
/* Drops the older snapshot, and the entries that neither this one nor a running standby needs. */
bool database_commit_snapshot(Database *database, const LogPosition *position, GError **error);
/* Fails if a newer snapshot has replaced this one. */
bool database_get_part(Database *database, int64_t seq, int64_t part, Bytes *changes, Arena *arena,
                       GError **error);
/* Makes all the later reads see the database as it is now. */
bool database_begin_reading(Database *database, GError **error);

/* Blobs. An upload is a random number, so that the chunks that two brokers receive never mix. */

typedef struct {
    int64_t team, upload, size;
    const char *hash;
} StoredBlob;

typedef LIST_OF(StoredBlob) StoredBlobList;

bool database_put_chunk(Database *database, const StoredBlob *blob, Bytes chunk, GError **error);
/* Makes a blob of the upload's chunks, unless its hash names one already. */
bool database_put_blob(Database *database, const StoredBlob *blob, GError **error);
/* Reads from `offset` to the end of its chunk. The size is -1 if there is no such blob. */
bool database_get_chunk(Database *database, int64_t team, const BlobGet *request, BlobChunk *chunk,
                        Arena *arena, GError **error);
bool database_list_blobs(Database *database, StoredBlobList *blobs, Arena *arena, GError **error);
/* The teams that have any chunk. */
bool database_list_blob_teams(Database *database, IntList *teams, Arena *arena, GError **error);
/* Deletes some of the team's chunks, or only those of `upload` if that is not 0. */
bool database_purge_chunks(Database *database, int64_t team, int64_t upload, bool *is_done, GError **error);

/* The SQL behind database.h. data/database/tables.sql describes the tables. */
#include "base/error.h"
#include "base/paths.h"
#include "broker/database/connection.h"

#define MILLISECONDS " * interval '1 millisecond'"
/* A broker is running if it has reported within the length of a lease. */
#define IS_RUNNING "(process <> 0 AND seen > clock_timestamp() - interval '3 seconds')"

enum {
    READ_ENTRIES = 2000,
    READ_BYTES = 4 << 20,
    PURGE_CHUNKS = 32,
    /* The log may grow by this much, or by the snapshot's own size, so snapshots at most double what is
     * written. */
    MIN_LOG_BYTES = 16 << 20,
};

static bool has_rows(const Database *database, bool *answer)
{
    *answer = sql_count(database) > 0;
    return true;
}

static bool has_tables(Database *database, bool *answer, GError **error)
{
    return sql_run(database, error, "SELECT WHERE to_regclass('squadbus_store') IS NOT NULL") &&
           has_rows(database, answer);
}

bool database_read_store(Database *database, SharedStore *store, Arena *arena, GError **error)
{
    bool exists;
    *store = (SharedStore){0};
    if (!has_tables(database, &exists, error) ||
        (exists && !sql_run(database, error, "SELECT id, broker_key, snapshot_seq FROM squadbus_store")))
        return false;
    if (sql_count(database))
        *store = (SharedStore){sql_number(database, 0, 0), sql_text(database, 0, 1, arena),
                               sql_number(database, 0, 2)};
    return true;
}

/*
 * The primary key alone would let an entry in where the log has been trimmed, or has lost its end. So the
 * previous entry must exist, and its lock keeps a trim from removing it and the fence meanwhile.
 */
bool database_append(Database *database, const LogPosition *position, const LogEntry *entry, bool *added,
                     GError **error)
{
    return sql_run(
               database, error,
               "INSERT INTO squadbus_log SELECT $1, $2, $3, $4 FROM squadbus_log WHERE seq = $5 AND tag = $6 "
               "FOR KEY SHARE ON CONFLICT DO NOTHING",
               BIGINT(entry->id.seq), BIGINT(entry->id.tag), BIGINT(position->bytes), BYTEA(entry->changes),
               BIGINT(position->last.seq), BIGINT(position->last.tag)) &&
           has_rows(database, added);
}

bool database_read_log(Database *database, const LogPosition *position, bool *found, LogEntryList *entries,
                       Arena *arena, GError **error)
{
    EntryId last = position->last;
    if (!sql_run(database, error,
                 "SELECT seq, tag, CASE WHEN seq > $1 THEN changes END FROM squadbus_log "
                 "WHERE seq BETWEEN $1 AND $2 AND start <= $3 ORDER BY seq",
                 BIGINT(last.seq), BIGINT(last.seq + READ_ENTRIES), BIGINT(position->bytes + READ_BYTES)))
        return false;
    int count = sql_count(database);
    *entries = (LogEntryList){0};
    *found = count && sql_number(database, 0, 0) == last.seq && sql_number(database, 0, 1) == last.tag;
    for (int row = 1; *found && row < count; row++) {
        *found = sql_number(database, row, 0) == last.seq + row;
        *LIST_PUSH(arena, entries) =
            (LogEntry){{last.seq + row, sql_number(database, row, 1)}, sql_bytes(database, row, 2, arena)};
    }
    return true;
}

bool database_mark_lost(Database *database, const char *message, GError **error)
{
    return sql_run(database, error, "UPDATE squadbus_lease SET lost = $1 WHERE lost IS NULL", TEXT(message));
}

#define EXTEND_LEASE "renewed = clock_timestamp(), expires = clock_timestamp() + $2" MILLISECONDS

/* A lease that was renewed in the future counts as expired, or a clock that is set back would prolong it. */
bool database_take_lease(Database *database, int64_t holder, const char *lead_key, int64_t length,
                         bool *granted, GError **error)
{
    return sql_run(database, error,
                   "UPDATE squadbus_lease SET holder = $1, successor = NULL, " EXTEND_LEASE
                   " WHERE lost IS NULL AND (holder = $1 OR successor = $3 OR expires <= clock_timestamp() "
                   "OR renewed > clock_timestamp() + interval '10 seconds')",
                   BIGINT(holder), BIGINT(length), TEXT(lead_key)) &&
           has_rows(database, granted);
}

bool database_renew_lease(Database *database, int64_t holder, int64_t length, bool *granted, GError **error)
{
    return sql_run(database, error,
                   "UPDATE squadbus_lease SET " EXTEND_LEASE " WHERE lost IS NULL AND holder = $1",
                   BIGINT(holder), BIGINT(length)) &&
           has_rows(database, granted);
}

bool database_release_lease(Database *database, int64_t holder, const char *successor, int64_t length,
                            GError **error)
{
    return sql_run(database, error,
                   "UPDATE squadbus_lease SET holder = 0, successor = $3, " EXTEND_LEASE " WHERE holder = $1",
                   BIGINT(holder), BIGINT(length), TEXT(successor));
}

/* A report need not be durable, so its commit waits for neither the disk nor a replica. */
bool database_report(Database *database, const BrokerEntry *self, int64_t holder, int64_t applied,
                     GError **error)
{
    return sql_run(
        database, error,
        "WITH forgotten AS (DELETE FROM squadbus_brokers WHERE lead_key IN ("
        "SELECT lead_key FROM squadbus_brokers WHERE lead_key <> $1 AND NOT " IS_RUNNING
        " AND (address = $4 OR seen < clock_timestamp() - interval '1 day') FOR UPDATE SKIP LOCKED)) "
        "INSERT INTO squadbus_brokers VALUES ($1, $2, $3, $4, $5, $6, "
        "greatest((SELECT max(seq) FROM squadbus_log) - $6, 0), $7, clock_timestamp()) "
        "ON CONFLICT (lead_key) DO UPDATE SET process = $2, name = $3, address = $4, version = $5, "
        "applied = $6, lag = excluded.lag, clients = $7, seen = excluded.seen "
        "RETURNING set_config('synchronous_commit', 'off', true)",
        TEXT(self->lead_key), BIGINT(holder), TEXT(self->name), TEXT(self->address), TEXT(self->version),
        BIGINT(applied), BIGINT(self->clients));
}

static bool read_brokers(Database *database, BrokerEntryList *brokers, Arena *arena, GError **error)
{
    enum {
        NAME,
        ADDRESS,
        ROLE,
        LAG,
        VERSION,
        SEEN,
        LEAD_KEY,
        CLIENTS
    };
    if (!sql_run(
            database, error,
            "SELECT name, address, CASE WHEN NOT " IS_RUNNING " THEN $3 "
            "WHEN process = holder AND expires > clock_timestamp() THEN $1 ELSE $2 END AS role, lag, "
            "version, "
            "greatest(1000 * extract(epoch FROM clock_timestamp() - seen), 0)::bigint, lead_key, clients "
            "FROM squadbus_brokers, squadbus_lease ORDER BY role, address, lead_key",
            BIGINT(BROKER_ACTIVE), BIGINT(BROKER_STANDBY), BIGINT(BROKER_ABSENT)))
        return false;
    for (int row = 0; row < sql_count(database); row++)
        *LIST_PUSH(arena, brokers) = (BrokerEntry){
            .name = sql_text(database, row, NAME, arena),
            .address = sql_text(database, row, ADDRESS, arena),
            .role = (BrokerRole)sql_number(database, row, ROLE),
            .lag = sql_number(database, row, LAG),
            .version = sql_text(database, row, VERSION, arena),
            .seen = sql_number(database, row, SEEN),
            .lead_key = sql_text(database, row, LEAD_KEY, arena),
            .clients = sql_number(database, row, CLIENTS),
        };
    return true;
}

bool database_read_view(Database *database, DatabaseView *view, Arena *arena, GError **error)
{
    if (!sql_check_sync(database, error) ||
        !sql_run(database, error,
                 "SELECT (SELECT min(seq) FROM squadbus_log), (SELECT snapshot_due FROM squadbus_store), "
                 "(SELECT lost FROM squadbus_lease)"))
        return false;
    *view = (DatabaseView){sql_number(database, 0, 0), sql_number(database, 0, 1),
                           .lost = sql_text(database, 0, 2, arena)};
    return read_brokers(database, &view->brokers, arena, error);
}

bool database_merge_revoked(Database *database, TextList *keys, Arena *arena, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    LIST_EACH (key, *keys)
        g_string_append_printf(lines, "%s%s", lines->len ? "\n" : "", *key);
    if (!sql_run(database, error,
                 "WITH added AS (INSERT INTO squadbus_revoked SELECT unnest(string_to_array($1, chr(10))) "
                 "ORDER BY 1 "
                 "ON CONFLICT DO NOTHING) "
                 "SELECT key FROM squadbus_revoked UNION SELECT unnest(string_to_array($1, chr(10)))",
                 TEXT(lines->str)))
        return false;
    *keys = (TextList){0};
    for (int row = 0; row < sql_count(database); row++)
        *LIST_PUSH(arena, keys) = sql_text(database, row, 0, arena);
    return true;
}

/*
 * The lock orders brokers that start at the same moment. It is taken before the transaction begins, as only a
 * new transaction is sure to see the other broker's tables. Closing the connection releases it.
 */
bool database_begin_store(Database *database, const LogPosition *position, const char *broker_key,
                          bool *created, GError **error)
{
    g_autofree char *path = data_path("database/tables.sql"), *script = NULL;
    bool exists;
    if (!g_file_get_contents(path, &script, NULL, error) ||
        !sql_run(database, error, "SELECT pg_advisory_lock(hashtext('squadbus_store'))") ||
        !has_tables(database, &exists, error))
        return false;
    *created = !exists;
    return exists || (sql_run_script(database, "BEGIN", error) && sql_run_script(database, script, error) &&
                      sql_run(database, error, "INSERT INTO squadbus_store VALUES ($1, $2)",
                              BIGINT(position->store_id), TEXT(broker_key)) &&
                      sql_run(database, error, "INSERT INTO squadbus_log VALUES ($1, $2, 0, '')",
                              BIGINT(position->last.seq), BIGINT(position->last.tag)));
}

bool database_begin_snapshot(Database *database, const LogPosition *position, bool *is_wanted, GError **error)
{
    return sql_run_script(database, "BEGIN", error) &&
           sql_run(database, error,
                   "SELECT FROM squadbus_store WHERE id = $1 AND snapshot_seq < $2 "
                   "AND EXISTS (SELECT FROM squadbus_log WHERE seq = $2 AND tag = $3) FOR UPDATE",
                   BIGINT(position->store_id), BIGINT(position->last.seq), BIGINT(position->last.tag)) &&
           has_rows(database, is_wanted);
}

bool database_put_part(Database *database, int64_t seq, int64_t part, Bytes changes, GError **error)
{
    return sql_run(database, error, "INSERT INTO squadbus_snapshot VALUES ($1, $2, $3)", BIGINT(seq),
                   BIGINT(part), BYTEA(changes));
}

/* A standby that is behind the older snapshot too is not waited for, so that the log stays bounded. */
bool database_commit_snapshot(Database *database, const LogPosition *position, GError **error)
{
    Parameter seq = BIGINT(position->last.seq);
    return sql_run(database, error,
                   "DELETE FROM squadbus_log WHERE seq < least($1, (SELECT min(applied) "
                   "FROM squadbus_brokers, squadbus_store, squadbus_lease "
                   "WHERE process <> holder AND applied >= snapshot_seq AND " IS_RUNNING "))",
                   seq) &&
           sql_run(database, error, "DELETE FROM squadbus_snapshot WHERE seq <> $1", seq) &&
           sql_run(database, error,
                   "UPDATE squadbus_store SET snapshot_seq = $1, snapshot_due = $2 + "
                   "greatest($3, (SELECT sum(octet_length(changes)) FROM squadbus_snapshot))",
                   seq, BIGINT(position->bytes), BIGINT(MIN_LOG_BYTES)) &&
           sql_run_script(database, "COMMIT", error);
}

bool database_get_part(Database *database, int64_t seq, int64_t part, Bytes *changes, Arena *arena,
                       GError **error)
{
    if (!sql_run(database, error, "SELECT changes FROM squadbus_snapshot WHERE seq = $1 AND part = $2",
                 BIGINT(seq), BIGINT(part)))
        return false;
    if (!sql_count(database))
        return fail(error, ERROR_UNREACHABLE, "the database's snapshot was replaced while it was being read");
    *changes = sql_bytes(database, 0, 0, arena);
    return true;
}

/* The reader may spend a long time on its own rows between two statements. */
bool database_begin_reading(Database *database, GError **error)
{
    return sql_run_script(database,
                          "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                          "SET LOCAL idle_in_transaction_session_timeout = '1h'",
                          error);
}

/* The chunk goes at `blob->size`. */
bool database_put_chunk(Database *database, const StoredBlob *blob, Bytes chunk, GError **error)
{
    return sql_run(database, error, "INSERT INTO squadbus_chunks VALUES ($1, $2, $3, $4)", BIGINT(blob->team),
                   BIGINT(blob->upload), BIGINT(blob->size), BYTEA(chunk));
}

bool database_put_blob(Database *database, const StoredBlob *blob, GError **error)
{
    return sql_run(database, error,
                   "INSERT INTO squadbus_blobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                   BIGINT(blob->team), TEXT(blob->hash), BIGINT(blob->upload), BIGINT(blob->size));
}

bool database_get_chunk(Database *database, int64_t team, const BlobGet *request, BlobChunk *chunk,
                        Arena *arena, GError **error)
{
    if (!sql_run(database, error,
                 "SELECT size, (SELECT substring(data FROM ($3 - start + 1)::int) FROM squadbus_chunks "
                 "WHERE team = $1 AND upload = blob.upload AND start <= $3 AND $3 < size ORDER BY start DESC "
                 "LIMIT 1) "
                 "FROM squadbus_blobs AS blob WHERE team = $1 AND hash = $2",
                 BIGINT(team), TEXT(request->hash), BIGINT(request->offset)))
        return false;
    *chunk = sql_count(database) ? (BlobChunk){sql_number(database, 0, 0), sql_bytes(database, 0, 1, arena)}
                                 : (BlobChunk){.size = -1};
    return true;
}

bool database_list_blobs(Database *database, StoredBlobList *blobs, Arena *arena, GError **error)
{
    if (!sql_run(database, error, "SELECT team, upload, size, hash FROM squadbus_blobs ORDER BY team, hash"))
        return false;
    for (int row = 0; row < sql_count(database); row++)
        *LIST_PUSH(arena, blobs) =
            (StoredBlob){sql_number(database, row, 0), sql_number(database, row, 1),
                         sql_number(database, row, 2), sql_text(database, row, 3, arena)};
    return true;
}

/* This goes from team to team in the index, so its time does not depend on the number of chunks. */
bool database_list_blob_teams(Database *database, IntList *teams, Arena *arena, GError **error)
{
    if (!sql_run(
            database, error,
            "WITH RECURSIVE teams AS (SELECT min(team) AS id FROM squadbus_chunks UNION ALL "
            "SELECT (SELECT min(team) FROM squadbus_chunks WHERE team > id) FROM teams WHERE id IS NOT NULL) "
            "SELECT id FROM teams WHERE id IS NOT NULL"))
        return false;
    for (int row = 0; row < sql_count(database); row++)
        *LIST_PUSH(arena, teams) = sql_number(database, row, 0);
    return true;
}

bool database_purge_chunks(Database *database, int64_t team, int64_t upload, bool *is_done, GError **error)
{
    if (!sql_run(database, error,
                 "WITH blobs AS (DELETE FROM squadbus_blobs WHERE team = $1 AND $2 = 0) "
                 "DELETE FROM squadbus_chunks WHERE team = $1 AND (upload, start) IN (SELECT upload, start "
                 "FROM squadbus_chunks WHERE team = $1 AND $2 IN (0, upload) LIMIT $3)",
                 BIGINT(team), BIGINT(upload), BIGINT(PURGE_CHUNKS)))
        return false;
    *is_done = sql_count(database) < PURGE_CHUNKS;
    return true;
}

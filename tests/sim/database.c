/*
 * In place of broker/database/connection.c and statements.c: a primary with a synchronous replica. A
 * statement may be lost on its way, arrive late, lose its answer, or commit without reaching the replica.
 */
#include "broker/database/snapshots.h"
#include "broker/store/snapshot.h"
#include "tests/sim/chance.h"
#include "tests/sim/machines.h"
#include "tests/sim/trace.h"

#define STORE_ID 1
#define REPORT_LIFETIME (3 * SECOND)

enum {
    FAULT_ODDS = 1500,
    /* A write that is in doubt matters more than a read that fails. */
    APPEND_FAULT_ODDS = 300,
    ENTRIES_PER_READ = 50,
};

typedef struct {
    LogEntry entry;
    EntryId previous;
    const Machine *writer;
    int64_t term; /* the one in which its writer last became active */
    int64_t due;  /* while it is on its way */
} Append;

typedef struct {
    int64_t holder, clients, seen;
} LastReport;

typedef LIST_OF(Bytes) PartList;

struct DatabaseServer {
    const char *broker_key;
    LIST_OF(Append) log, delayed; /* entry N is log.items[N - 1], even after a trim */
    int64_t first_seq, replicated_seq;
    int64_t snapshot_seq;
    PartList snapshot;
    int64_t holder, expires;
    const char *successor;
    LastReport *reports; /* one for each machine */
    int64_t skew, down_until, starts;
};

struct Database {
    World *world;
    DatabaseServer *server;
    Machine *machine;
    int64_t connected_to; /* the server's `starts`, or 0 without a connection */
    PartList parts;
};

static int64_t server_clock(const Database *database)
{
    return database->world->now + database->server->skew;
}

static bool disconnect(Database *database, GError **error)
{
    database->connected_to = 0;
    return fail(error, ERROR_UNREACHABLE, "the database is away");
}

static bool is_reachable(const Database *database)
{
    const World *world = database->world;
    return !database->machine->broker.down &&
           (world->calm ||
            world->now >= MAX(database->server->down_until, database->machine->cut_from_database_until));
}

static bool goes_wrong(World *world, int64_t one_in)
{
    return !world->calm && between(world, 1, one_in) == 1;
}

/* The way to the server. */
static bool arrives(Database *database, GError **error)
{
    machine_may_pause(database->world);
    return (database->connected_to == database->server->starts && is_reachable(database) &&
            !goes_wrong(database->world, FAULT_ODDS)) ||
           disconnect(database, error);
}

/* The way back, after the statement has taken effect. */
static bool returns(Database *database, GError **error)
{
    machine_may_pause(database->world);
    return !goes_wrong(database->world, FAULT_ODDS) || disconnect(database, error);
}

/* A commit that reaches the replica takes all the earlier ones with it. */
static void replicate(World *world)
{
    DatabaseServer *server = world->machines->database;
    for (; server->replicated_seq < (int64_t)server->log.len; server->replicated_seq++)
        if (server->log.items[server->replicated_seq].entry.changes.size)
            disk_keep_batch(world, &world->machines->checked->broker);
}

static bool log_has(const DatabaseServer *server, EntryId id)
{
    return id.seq >= server->first_seq && id.seq <= (int64_t)server->log.len &&
           server->log.items[id.seq - 1].entry.id.tag == id.tag;
}

static bool insert(World *world, const Append *append)
{
    DatabaseServer *server = world->machines->database;
    if (!log_has(server, append->previous) || append->entry.id.seq <= (int64_t)server->log.len)
        return false;
    REQUIRE(world, !append->entry.changes.size || append->term == world->machines->checked->term,
            "P1: an entry of an earlier term is added after a broker has become active");
    *LIST_PUSH(world->arena, &server->log) = *append;
    return true;
}

bool database_append(Database *database, const LogPosition *position, const LogEntry *entry, bool *added,
                     GError **error)
{
    World *world = database->world;
    Append append = {*entry, position->last, .writer = database->machine, .term = database->machine->term};
    if (entry->changes.size)
        append.entry.changes.data = arena_copy(world->arena, entry->changes.data, entry->changes.size);
    if (!arrives(database, error))
        return false;
    if (goes_wrong(world, APPEND_FAULT_ODDS)) {
        trace_note(world, "an entry is delayed");
        append.due = world->now + between(world, 1, ONE_OF(world, int64_t, 100, 5 * SECOND));
        *LIST_PUSH(world->arena, &database->server->delayed) = append;
        database->machine->cut_from_database_until = world->now + ONE_OF(world, int64_t, 0, 6 * SECOND);
        return disconnect(database, error);
    }
    *added = insert(world, &append);
    if (goes_wrong(world, APPEND_FAULT_ODDS)) {
        trace_note(world, "an entry's wait for the replica is cancelled");
        database->machine->cut_from_database_until = world->now + ONE_OF(world, int64_t, 0, SECOND);
        return disconnect(database, error);
    }
    if (*added)
        replicate(world);
    return returns(database, error);
}

bool database_read_log(Database *database, const LogPosition *position, bool *found, LogEntryList *entries,
                       Arena *arena, GError **error)
{
    const DatabaseServer *server = database->server;
    if (!arrives(database, error))
        return false;
    *found = log_has(server, position->last);
    *entries = (LogEntryList){0};
    for (size_t i = (size_t)position->last.seq;
         *found && i < server->log.len && entries->len < ENTRIES_PER_READ; i++)
        *LIST_PUSH(arena, entries) = server->log.items[i].entry;
    return returns(database, error);
}

bool database_mark_lost(Database *database, const char *message, G_GNUC_UNUSED GError **error)
{
    violation(database->world, "a broker blames a database that has lost nothing: %s", message);
}

static bool set_lease(Database *database, bool granted, int64_t holder, const char *successor, int64_t length,
                      GError **error)
{
    if (granted) {
        database->server->holder = holder;
        database->server->successor = successor;
        database->server->expires = server_clock(database) + length;
        replicate(database->world);
    }
    return returns(database, error);
}

bool database_take_lease(Database *database, int64_t holder, const char *lead_key, int64_t length,
                         bool *granted, GError **error)
{
    const DatabaseServer *server = database->server;
    if (!arrives(database, error))
        return false;
    *granted = server->holder == holder || g_strcmp0(server->successor, lead_key) == 0 ||
               server->expires <= server_clock(database);
    return set_lease(database, *granted, holder, NULL, length, error);
}

bool database_renew_lease(Database *database, int64_t holder, int64_t length, bool *granted, GError **error)
{
    if (!arrives(database, error))
        return false;
    *granted = database->server->holder == holder;
    return set_lease(database, *granted, holder, NULL, length, error);
}

bool database_release_lease(Database *database, int64_t holder, const char *successor, int64_t length,
                            GError **error)
{
    return arrives(database, error) &&
           set_lease(database, database->server->holder == holder, 0,
                     arena_text(database->world->arena, successor), length, error);
}

bool database_report(Database *database, const BrokerEntry *self, int64_t holder,
                     G_GNUC_UNUSED int64_t applied, GError **error)
{
    if (!arrives(database, error))
        return false;
    const Machines *machines = database->world->machines;
    for (size_t i = 0; i < machines->all.len; i++)
        if (machines->all.items[i] == database->machine)
            database->server->reports[i] = (LastReport){holder, self->clients, server_clock(database)};
    return returns(database, error);
}

/* A snapshot is never due, because a broker would start a process for it. Stopped brokers take them instead.
 */
bool database_read_view(Database *database, DatabaseView *view, Arena *arena, GError **error)
{
    const DatabaseServer *server = database->server;
    const Machines *machines = database->world->machines;
    if (!arrives(database, error))
        return false;
    *view = (DatabaseView){.first_seq = server->first_seq, .snapshot_due = INT64_MAX};
    for (size_t i = 0; i < machines->all.len; i++) {
        LastReport report = server->reports[i];
        bool is_running = report.holder && report.seen > server_clock(database) - REPORT_LIFETIME;
        *LIST_PUSH(arena, &view->brokers) =
            (BrokerEntry){.name = machines->all.items[i]->home,
                          .lead_key = machines->all.items[i]->lead_key,
                          .clients = report.clients,
                          .role = !is_running                       ? BROKER_ABSENT
                                  : report.holder == server->holder ? BROKER_ACTIVE
                                                                    : BROKER_STANDBY};
    }
    return returns(database, error);
}

bool database_read_store(Database *database, SharedStore *store, G_GNUC_UNUSED Arena *arena, GError **error)
{
    *store = (SharedStore){STORE_ID, database->server->broker_key, database->server->snapshot_seq};
    return arrives(database, error);
}

bool database_begin_snapshot(Database *database, const LogPosition *position, bool *is_wanted, GError **error)
{
    *is_wanted =
        log_has(database->server, position->last) && position->last.seq > database->server->snapshot_seq;
    return database_is_connected(database) || disconnect(database, error);
}

bool database_put_part(Database *database, G_GNUC_UNUSED int64_t seq, G_GNUC_UNUSED int64_t part,
                       Bytes changes, G_GNUC_UNUSED GError **error)
{
    Arena *arena = database->world->arena;
    *LIST_PUSH(arena, &database->parts) =
        (Bytes){changes.size ? arena_copy(arena, changes.data, changes.size) : NULL, changes.size};
    return true;
}

/* No standby is waited for, so that copies often fall behind the log. */
bool database_commit_snapshot(Database *database, const LogPosition *position, G_GNUC_UNUSED GError **error)
{
    database->server->snapshot = database->parts;
    database->server->first_seq = database->server->snapshot_seq = position->last.seq;
    replicate(database->world);
    return true;
}

bool database_get_part(Database *database, int64_t seq, int64_t part, Bytes *changes,
                       G_GNUC_UNUSED Arena *arena, GError **error)
{
    if (!arrives(database, error) || seq != database->server->snapshot_seq)
        return disconnect(database, *error ? NULL : error);
    *changes = database->server->snapshot.items[part];
    return true;
}

Database *database_new(G_GNUC_UNUSED const char *url, G_GNUC_UNUSED Deadlines deadlines,
                       G_GNUC_UNUSED GError **error)
{
    World *world = broker_world();
    return g_memdup2(&(Database){world, world->machines->database, .machine = world->broker->machine},
                     sizeof(Database));
}

void database_free(Database *database)
{
    g_free(database);
}

const char *database_name(G_GNUC_UNUSED const Database *database)
{
    return "of the simulation";
}

bool database_connect(Database *database, G_GNUC_UNUSED int64_t wait, GError **error)
{
    if (!database->connected_to && is_reachable(database))
        database->connected_to = database->server->starts;
    return database->connected_to || disconnect(database, error);
}

bool database_is_connected(const Database *database)
{
    return database->connected_to != 0;
}

bool database_merge_revoked(Database *database, G_GNUC_UNUSED TextList *keys, G_GNUC_UNUSED Arena *arena,
                            GError **error)
{
    return arrives(database, error);
}

/* No blob is kept, as no client of the simulation reads one back. */

bool database_list_blob_teams(Database *database, G_GNUC_UNUSED IntList *teams, G_GNUC_UNUSED Arena *arena,
                              GError **error)
{
    return arrives(database, error);
}

bool database_purge_chunks(Database *database, G_GNUC_UNUSED int64_t team, G_GNUC_UNUSED int64_t upload,
                           bool *is_done, GError **error)
{
    *is_done = true;
    return arrives(database, error);
}

bool database_put_chunk(Database *database, G_GNUC_UNUSED const StoredBlob *blob, G_GNUC_UNUSED Bytes chunk,
                        GError **error)
{
    return arrives(database, error);
}

bool database_put_blob(Database *database, G_GNUC_UNUSED const StoredBlob *blob, GError **error)
{
    return arrives(database, error);
}

bool database_get_chunk(Database *database, G_GNUC_UNUSED int64_t team, G_GNUC_UNUSED const BlobGet *request,
                        BlobChunk *chunk, G_GNUC_UNUSED Arena *arena, GError **error)
{
    *chunk = (BlobChunk){.size = -1};
    return arrives(database, error);
}

DatabaseServer *database_server_new(World *world, const char *folder, const char *broker_key)
{
    DatabaseServer *server = world->machines->database = ARENA_NEW(world->arena, DatabaseServer);
    *server =
        (DatabaseServer){.broker_key = arena_text(world->arena, broker_key),
                         .reports = arena_alloc(world->arena, world->machines->all.len * sizeof(LastReport)),
                         .starts = 1};
    LogPosition first = {.store_id = STORE_ID, .last = {1, 1}};
    LIST_PUSH(world->arena, &server->log)->entry.id = first.last;
    Store *store = store_open(folder, NULL);
    REQUIRE(world, store, "cannot make a store in %s", folder);
    disk_check_store(world, store);
    store_use_log(store, (Log){.position = &first});
    store_checkpoint(store, NULL);
    store_close(store);
    REQUIRE(world, snapshot_upload(&(Database){world, server, .connected_to = 1}, folder, NULL),
            "cannot upload the first snapshot");
    return server;
}

void database_server_step(World *world)
{
    DatabaseServer *server = world->machines->database;
    size_t kept = 0;
    LIST_EACH (append, server->delayed)
        if (append->due > world->now)
            server->delayed.items[kept++] = *append;
        else
            insert(world, append);
    server->delayed.len = kept;
    /* This is when a failover matters most, so it is made likely. */
    if (server->replicated_seq < (int64_t)server->log.len && goes_wrong(world, 30))
        database_server_strike(world);
}

void database_server_strike(World *world)
{
    DatabaseServer *server = world->machines->database;
    if (percent(world, 25)) {
        trace_note(world, "the database's clock jumps forward");
        server->skew += HOUR;
        world->machines->clock_jumped_at = world->now;
        return;
    }
    server->starts++;
    server->delayed.len = 0;
    server->down_until = world->now + between(world, 0, 4 * SECOND);
    bool fails_over = percent(world, 60);
    trace_note(world, fails_over ? "the database fails over" : "the database restarts");
    if (fails_over)
        server->log.len = (size_t)server->replicated_seq;
}

bool database_server_has_fenced(const World *world, const Machine *machine)
{
    const DatabaseServer *server = world->machines->database;
    const Append *last = &server->log.items[server->log.len - 1];
    const Append *own = last;
    while (own > server->log.items && own->writer != machine)
        own--;
    for (const Append *later = own + 1; own->writer == machine && later <= last; later++)
        if (!later->entry.changes.size)
            return true;
    return false;
}

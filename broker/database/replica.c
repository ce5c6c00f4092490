#include "broker/database/replica.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "broker/database/snapshots.h"

#define LEASE (3 * SECOND)
#define SUCCESSOR_PRECEDENCE SECOND
#define LOSS_ADVICE                                                                                          \
    "Run `lead broker backup FILE` in the home that has the entry, restore that backup, and start the "      \
    "brokers with an empty database"

enum {
    RENEW_INTERVAL_MS = 500,
    REPORT_INTERVAL_MS = 500,
    /* A broker stops answering this long before its lease ends, in case its clock is slower. */
    LEASE_MARGIN_MS = 250,
    /* These two bound how long a standby keeps its own clients waiting. */
    CONNECT_WAIT_MS = 30,
    FOLLOW_MS = 200,
    /* A large entry gets one more millisecond of lease for this many bytes. */
    BYTES_PER_MS = 10000,
    /* PostgreSQL takes no message of a gigabyte. */
    MAX_ENTRY_BYTES = 768 << 20,
};

struct Replica {
    Database *database;
    Store **store;
    Arena *arena, *view_arena;
    const char *folder;
    BrokerEntry self;
    char *address;
    int64_t holder;
    LogPosition position;
    DatabaseView view;
    char *standby_cause; /* NULL while the broker is active */
    bool is_verified;    /* the connection is known to be to this store's database */
    /* These are on clock_boot, so that a machine's sleep counts. */
    int64_t lease_asked_at, reported_at;
};

static void stand_by(Replica *replica, const char *cause)
{
    if (g_strcmp0(replica->standby_cause, cause) == 0)
        return;
    log_line("standby: %s", cause);
    g_free(replica->standby_cause);
    replica->standby_cause = g_strdup(cause);
}

static bool fail_as_replaced(GError **error)
{
    return fail(error, ERROR_UNREACHABLE, "another broker has taken over");
}

static bool add_entry(Replica *replica, Bytes changes, GError **error)
{
    LogEntry entry = {{replica->position.last.seq + 1, random_id()}, changes};
    bool added;
    if (!database_append(replica->database, &replica->position, &entry, &added, error))
        return false;
    if (!added)
        return fail_as_replaced(error);
    position_advance(&replica->position, &entry);
    replica->position.confirmed = entry.id;
    return true;
}

/* The lease is counted from before it was asked for, so it ends here sooner than in the database. */
static bool renew_lease(Replica *replica, int64_t length, GError **error)
{
    int64_t asked_at = clock_boot();
    bool granted;
    if (!database_renew_lease(replica->database, replica->holder, length, &granted, error))
        return false;
    replica->lease_asked_at = asked_at;
    return granted || fail_as_replaced(error);
}

static AppendResult append_batch(void *data, G_GNUC_UNUSED uint64_t transaction, Bytes changes,
                                 GError **error)
{
    Replica *replica = data;
    if (changes.size > MAX_ENTRY_BYTES) {
        error_set(error, ERROR_STORAGE, "the database takes at most %d MiB of changes at once",
                  MAX_ENTRY_BYTES >> 20);
        return APPEND_REFUSED;
    }
    g_autoptr(GError) cause = NULL;
    int64_t extra = (int64_t)(changes.size / BYTES_PER_MS);
    if (!replica->standby_cause &&
        (extra < RENEW_INTERVAL_MS || renew_lease(replica, LEASE + extra, &cause)) &&
        add_entry(replica, changes, &cause))
        return APPEND_DONE;
    if (cause)
        stand_by(replica, cause->message);
    error_set(error, ERROR_STORAGE, "%s", replica->standby_cause);
    return APPEND_REFUSED;
}

static void attach_store(Replica *replica)
{
    replica->position = store_load_position(*replica->store);
    store_use_log(*replica->store, (Log){append_batch, replica, &replica->position});
}

Replica *replica_new(Database *database, Store **store, const char *folder, const char *lead_key)
{
    Arena *arena = arena_new();
    Replica *replica = ARENA_NEW(arena, Replica);
    *replica = (Replica){
        .database = database,
        .store = store,
        .arena = arena,
        .view_arena = arena_new(),
        .folder = arena_text(arena, folder),
        .self = {.name = arena_take(arena, machine_name()),
                 .version = SQUADBUS_VERSION,
                 .lead_key = arena_text(arena, lead_key)},
        .holder = random_id(),
        .standby_cause = g_strdup("this broker is starting"),
    };
    attach_store(replica);
    return replica;
}

void replica_free(Replica *replica)
{
    g_free(replica->address);
    g_free(replica->standby_cause);
    arena_free(replica->view_arena);
    arena_free(replica->arena);
}

static bool verify_store(Replica *replica, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SharedStore shared;
    if (!database_read_store(replica->database, &shared, arena, error))
        return false;
    replica->is_verified = shared.id && shared.id == replica->position.store_id;
    return replica->is_verified ||
           fail(error, ERROR_FORBIDDEN, "the database %s %s, and not the one of which %s is a copy",
                database_name(replica->database), shared.id ? "holds another store" : "holds no store",
                replica->folder);
}

static bool connect_and_verify(Replica *replica, GError **error)
{
    replica->is_verified &= database_is_connected(replica->database);
    return replica->is_verified ||
           (database_connect(replica->database, CONNECT_WAIT_MS, error) && verify_store(replica, error));
}

static bool fail_as_lost(Replica *replica, const char *loss, GError **error)
{
    /* The copy may be all that is left of the last entries. */
    store_checkpoint(*replica->store, NULL);
    return fail(error, ERROR_STORAGE, "the database %s has lost commits: %s. " LOSS_ADVICE,
                database_name(replica->database), loss);
}

static bool read_view(Replica *replica, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    DatabaseView view;
    if (!database_read_view(replica->database, &view, arena, error))
        return false;
    arena_free(replica->view_arena);
    replica->view_arena = g_steal_pointer(&arena);
    replica->view = view;
    return !view.lost || fail_as_lost(replica, view.lost, error);
}

static bool report(Replica *replica, GError **error)
{
    replica->reported_at = clock_boot();
    return database_report(replica->database, &replica->self, replica->holder, replica->position.last.seq,
                           error) &&
           read_view(replica, error);
}

static bool rebuild(Replica *replica, GError **error)
{
    log_line("the log no longer has this copy's entry %" PRId64 ", so the copy is made anew",
             replica->position.last.seq);
    Store *fresh = snapshot_download(replica->database, replica->folder, error)
                       ? store_open(replica->folder, error)
                       : NULL;
    if (!fresh)
        return false;
    store_close(*replica->store);
    *replica->store = fresh;
    attach_store(replica);
    return true;
}

/*
 * The log lacks the copy's last entry. That is harmless if the log has been trimmed, or if the entry was
 * never confirmed: a primary shows a commit whose wait for a replica was cut short, and may then fail over.
 */
static bool handle_missing_entry(Replica *replica, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    LogPosition confirmed = replica->position;
    confirmed.last = confirmed.confirmed;
    bool found;
    if (!database_read_log(replica->database, &confirmed, &found, &(LogEntryList){0}, arena, error) ||
        !read_view(replica, error))
        return false;
    if (found || confirmed.last.seq < replica->view.first_seq)
        return rebuild(replica, error);
    const char *loss = arena_printf(arena, "it lacks entry %" PRId64 ", which %s on %s has",
                                    confirmed.last.seq, replica->folder, replica->self.name);
    return database_mark_lost(replica->database, loss, error) && fail_as_lost(replica, loss, error);
}

static bool follow_once(Replica *replica, bool *is_at_end, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    LogEntryList entries;
    bool found;
    if (!database_read_log(replica->database, &replica->position, &found, &entries, arena, error))
        return false;
    *is_at_end = found && !entries.len;
    if (!found)
        return handle_missing_entry(replica, error);
    LIST_EACH (entry, entries) {
        if (!store_replay(*replica->store, entry->changes, error))
            return false;
        /* A broker adds changes only once its own previous entry is confirmed. A fence proves nothing. */
        if (entry->changes.size)
            replica->position.confirmed = replica->position.last;
        position_advance(&replica->position, entry);
    }
    return store_checkpoint_if_full(*replica->store, error);
}

static bool follow(Replica *replica, bool *is_at_end, GError **error)
{
    int64_t deadline = clock_boot() + FOLLOW_MS;
    do {
        if (!follow_once(replica, is_at_end, error))
            return false;
    } while (!*is_at_end && clock_boot() < deadline);
    return true;
}

static bool write_fence(Replica *replica, GError **error)
{
    return add_entry(replica, (Bytes){0}, error);
}

static void stand_by_for_holder(Replica *replica)
{
    const BrokerEntry *first = replica->view.brokers.len ? replica->view.brokers.items : NULL;
    g_autofree char *cause = first && first->role == BROKER_ACTIVE
                                 ? g_strdup_printf("the broker at %s holds the lease",
                                                   first->address ? first->address : first->name)
                                 : g_strdup("another broker's lease has yet to run out");
    stand_by(replica, cause);
}

static bool try_take_over(Replica *replica, GError **error)
{
    int64_t asked_at = clock_boot();
    bool granted;
    if (!database_take_lease(replica->database, replica->holder, replica->self.lead_key, LEASE, &granted,
                             error))
        return false;
    if (!granted) {
        stand_by_for_holder(replica);
        return true;
    }
    replica->lease_asked_at = asked_at;
    /* The last holder may have added entries since the log was read. */
    bool is_at_end;
    if (!follow(replica, &is_at_end, error) || !is_at_end)
        return !*error;
    if (!write_fence(replica, error) || !report(replica, error))
        return false;
    log_line("active, from entry %" PRId64 " of the log", replica->position.last.seq);
    g_clear_pointer(&replica->standby_cause, g_free);
    return true;
}

static bool report_if_due(Replica *replica, GError **error)
{
    return clock_boot() - replica->reported_at < REPORT_INTERVAL_MS || report(replica, error);
}

static bool tick_as_standby(Replica *replica, GError **error)
{
    bool is_at_end;
    if (!connect_and_verify(replica, error) || !follow(replica, &is_at_end, error) ||
        !report_if_due(replica, error))
        return false;
    return !is_at_end || try_take_over(replica, error);
}

static bool tick_as_active(Replica *replica, GError **error)
{
    return (clock_boot() - replica->lease_asked_at < RENEW_INTERVAL_MS ||
            renew_lease(replica, LEASE, error)) &&
           report_if_due(replica, error);
}

bool replica_tick(Replica *replica, const char *address, int64_t clients, GError **error)
{
    g_free(replica->address);
    replica->self.address = replica->address = g_strdup(address);
    replica->self.clients = clients;
    g_autoptr(GError) cause = NULL;
    if (replica->standby_cause ? tick_as_standby(replica, &cause) : tick_as_active(replica, &cause))
        return true;
    if (error_code(cause) != ERROR_UNREACHABLE)
        return fail_with(error, &cause);
    stand_by(replica, cause->message);
    return true;
}

static bool lease_is_valid(const Replica *replica)
{
    return database_is_connected(replica->database) &&
           clock_boot() < replica->lease_asked_at + LEASE - LEASE_MARGIN_MS;
}

/* A renewal proves that nobody else has had the lease since, however long the answer took. */
bool replica_holds_lease(Replica *replica)
{
    g_autoptr(GError) cause = NULL;
    if (!replica->standby_cause && !lease_is_valid(replica) && !renew_lease(replica, LEASE, &cause))
        stand_by(replica, cause->message);
    return !replica->standby_cause;
}

void replica_hand_over(Replica *replica, const char *successor)
{
    if (!replica->standby_cause)
        stand_by(replica, "this broker has handed over to another");
    database_release_lease(replica->database, replica->holder, successor,
                           successor ? SUCCESSOR_PRECEDENCE : 0, NULL);
}

void replica_leave(Replica *replica)
{
    if (!replica->is_verified)
        return;
    replica_hand_over(replica, NULL);
    database_report(replica->database, &replica->self, 0, replica->position.last.seq, NULL);
}

const char *replica_standby_cause(const Replica *replica)
{
    return replica->standby_cause;
}

const DatabaseView *replica_view(const Replica *replica)
{
    return &replica->view;
}

const LogPosition *replica_position(const Replica *replica)
{
    return &replica->position;
}

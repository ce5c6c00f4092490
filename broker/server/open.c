/* Taking over a home: its lock, keys, store and socket. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash_mark.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "broker/database/home_database.h"
#include "broker/database/snapshots.h"
#include "broker/rules/migrate.h"
#include "broker/server/batch.h"
#include "broker/server/revocations.h"
#include "broker/server/slices.h"
#include "broker/server/standby.h"
#include "broker/store/reserve.h"
#include "broker/store/snapshot.h"

static bool take_lock(Server *server, GError **error)
{
    g_autofree char *path = g_build_filename(server->home, HOME_BROKER_LOCK, NULL);
    g_autoptr(GError) cause = NULL;
    server->lock_fd = file_lock(path, &cause);
    if (server->lock_fd < 0 && error_code(cause) == ERROR_CONFLICT)
        return fail(error, ERROR_CONFLICT, "another broker is running for %s", server->home);
    return server->lock_fd >= 0 || fail(error, error_code(cause), "%s", cause->message);
}

static void remove_socket(const Server *server)
{
    g_autofree char *path = g_build_filename(server->home, HOME_BROKER_SOCKET, NULL);
    unlink(path);
}

/*
 * Only a person can repair a damaged home. The crash mark is cleared so that hosts do not restart the broker
 * while the person moves its files. Returns false.
 */
static bool refuse_damaged_home(const Server *server)
{
    crash_mark_clear(server->home);
    return false;
}

static bool probe_store(const Server *server, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (snapshot_probe(server->store_folder, &cause))
        return true;
    /* ERROR_UNREACHABLE means that the probe could not run, which says nothing about the store. */
    if (error_code(cause) != ERROR_UNREACHABLE)
        refuse_damaged_home(server);
    return fail(error, error_code(cause), "%s", cause->message);
}

static bool load_or_make_keys(const Server *server, const char *entry, KeyPair *keys, GError **error)
{
    g_autofree char *path = g_build_filename(server->home, entry, NULL);
    if (access(path, F_OK) == 0)
        return keypair_load(path, keys, error);
    *keys = keypair_generate();
    return keypair_save(path, keys, error);
}

/* A copy that is missing or damaged is made anew, if the home's key shows that this is its database. */
static bool ensure_copy(const Server *server, GError **error)
{
    g_autoptr(GError) damage = NULL;
    if (folder_has(server->home, HOME_STORE) && snapshot_probe(server->store_folder, &damage))
        return true;
    if (damage && error_code(damage) == ERROR_UNREACHABLE)
        return fail_with(error, &damage);
    g_autoptr(Arena) arena = arena_new();
    SharedStore shared;
    KeyPair keys;
    if (!keypair_load(arena_printf(arena, "%s/" HOME_BROKER_KEY, server->home), &keys, error) ||
        !database_await(server->database, error) ||
        !database_read_store(server->database, &shared, arena, error))
        return false;
    if (g_strcmp0(shared.broker_key, keys.secret) != 0)
        return fail(error, ERROR_FORBIDDEN,
                    "%s has no sound store, and the database %s no longer holds its store", server->home,
                    database_name(server->database));
    if (damage)
        log_line("making the store anew from the database, because %s", damage->message);
    return snapshot_download(server->database, server->store_folder, error);
}

bool server_knows_key(Server *server, const char *key)
{
    store_begin(server->store);
    bool known = rules_know_key(server->store, key);
    store_abort(server->store);
    return known;
}

/* A standby's copy may lag, so only the active broker denies a key. */
static Admission check_key(void *data, const char *key)
{
    Server *server = data;
    if (g_str_equal(key, server->lead_key) || server_knows_key(server, key))
        return ADMISSION_GRANTED;
    return server_confirm_active(server) ? ADMISSION_DENIED : ADMISSION_UNDECIDED;
}

static void on_readable(void *data)
{
    g_autoptr(Batch) batch = batch_new(data);
    batch_gather(batch);
    batch_run(batch, NULL);
}

/* An upgrade may use the disk's reserve, because only a running broker can purge teams to make room. */
static bool migrate_store(const Server *server, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (rules_migrate(server->store, &cause))
        return true;
    return reserve_release(server->store_folder, RESERVE_HALF)
               ? rules_migrate(server->store, error)
               : fail(error, error_code(cause), "%s", cause->message);
}

bool server_load_state(Server *server, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Store *store = server->store;
    if (!migrate_store(server, error))
        return false;
    slices_drop_requests(server);
    server->slices.has_stored_work = true;
    leases_free(server->leases);
    server->leases = leases_new();
    store_begin(store);
    if (!server->database)
        store_forget_position(store);
    server->clock = server->clock_saved = server->last_request = rules_load_clock(store);
    server->next_deadline = rules_next_deadline(store);
    server->live_teams = rules_live_teams(store);
    LeaseChangeList leases = rules_leases(store, arena);
    LIST_EACH (lease, leases)
        leases_change(server->leases, *lease, server->clock);
    /*
     * A crash may have come between a purge and the removal of its blobs. In a database, a later team can
     * only be that of a broker which has taken over meanwhile.
     */
    IntList teams = blobs_teams(server->blobs, arena);
    int64_t last_team = server->database ? rules_last_team(store) : INT64_MAX;
    LIST_EACH (team, teams)
        if (*team <= last_team && !rules_know_team(store, *team) && !store_has_failed(store))
            blobs_purge(server->blobs, *team);
    return store_commit(store, error) == COMMIT_DONE;
}

/* This writes to the store only for a new key, so that a broker can start on a full disk. */
bool server_admit_leads(Server *server, TextList others, GError **error)
{
    LeadAdmit leads = {server->lead_key, others};
    store_begin(server->store);
    bool is_done = rules_admit_only(server->store, &leads);
    store_abort(server->store);
    if (is_done)
        return true;
    g_autoptr(Batch) batch = batch_new(server);
    batch_add_broker_command(batch, OP_LEAD_ADMIT, &leads);
    return batch_run(batch, error);
}

void server_save_revocations(const Server *server)
{
    g_autoptr(GError) error = NULL;
    if (!revocations_save(server->home, server->store, server->database, &error))
        log_line("cannot note who is revoked: %s", error->message);
}

static bool open_store(Server *server, GError **error)
{
    return home_database(server->home, DEADLINES_SHORT, &server->database, error) &&
           (server->database ? ensure_copy(server, error) : probe_store(server, error)) &&
           (server->store = store_open(server->store_folder, error));
}

static bool start_server(Server *server, const BrokerListen *listen, GError **error)
{
    if (!home_prepare(server->home, error) || !take_lock(server, error))
        return false;
    crash_mark_from_socket(server->home);
    if (!open_store(server, error))
        return false;
    KeyPair broker_keys, lead_keys;
    if ((!server->database && !server_load_state(server, error)) ||
        !load_or_make_keys(server, HOME_BROKER_KEY, &broker_keys, error) ||
        !load_or_make_keys(server, HOME_LEAD_KEY, &lead_keys, error))
        return refuse_damaged_home(server);
    server->lead_key = g_strdup(lead_keys.public);
    if (!server->database)
        server_save_revocations(server);
    if (!(server->router = router_open(server->home, &broker_keys,
                                       &(RouterCallbacks){check_key, on_readable, server}, error)))
        return false;
    server->peers = peers_new(server->router);
    if ((!server->database && !server_admit_leads(server, (TextList){0}, error)) ||
        !listener_open(&server->listener, server->router, server->home, listen, error))
        return false;
    if (server->database && !standby_open(server, error))
        return refuse_damaged_home(server);
    crash_mark_clear(server->home);
    return true;
}

Server *server_open(const char *home, const BrokerListen *listen, GError **error)
{
    g_autofree char *blobs = g_build_filename(home, HOME_BLOBS, NULL);
    g_autoptr(Server) server = g_new(Server, 1);
    *server = (Server){
        .home = g_strdup(home),
        .store_folder = g_build_filename(home, HOME_STORE, NULL),
        .lock_fd = -1,
        .leases = leases_new(),
        .blobs = blobs_new(blobs),
        .started_at = clock_wall(),
    };
    return start_server(server, listen, error) ? g_steal_pointer(&server) : NULL;
}

void server_close(Server *server)
{
    /* After a failure the socket file stays, so that clients see a crash and start another broker. */
    if (server->lock_fd >= 0 && !server->failure && server_owns_home(server))
        remove_socket(server);
    g_clear_pointer(&server->peers, peers_free);
    g_clear_pointer(&server->router, router_close);
    g_clear_pointer(&server->store, store_close);
    if (server->standby)
        standby_close(server);
    if (server->lock_fd >= 0)
        close(server->lock_fd);
    listener_clear(&server->listener);
    leases_free(server->leases);
    blobs_free(server->blobs);
    g_clear_pointer(&server->database, database_free);
    g_clear_error(&server->failure);
    g_free(server->lead_key);
    g_free(server->store_folder);
    g_free(server->home);
    g_free(server);
}

bool server_owns_home(const Server *server)
{
    struct stat status;
    return fstat(server->lock_fd, &status) == 0 && status.st_nlink > 0;
}

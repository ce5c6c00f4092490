#include "broker/server/standby.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/text_list.h"
#include "broker/database/replica.h"
#include "broker/server/batch.h"
#include "schemas/codec/fields.h"

#define START_WAIT (5 * SECOND)
#define HANDOVER_DELAY (2 * SECOND)
#define REVOCATIONS_INTERVAL (10 * SECOND)
#define SNAPSHOT_PAUSE (10 * SECOND)

enum {
    START_POLL_US = 20000,
    /* A client of several brokers is heard every second. */
    CLIENT_MEMORY_MS = 1500,
};

/* Its times are on clock_monotonic. */
struct Standby {
    Replica *replica;
    GHashTable *clients; /* of HeardClient */
    int64_t outnumbered_since;
    int64_t revocations_saved_at;
    pid_t snapshot_process;
    int64_t snapshot_ended_at;
};

typedef struct {
    int64_t client, heard_at;
} HeardClient;

static void become_standby(Server *server)
{
    server->is_standby = true;
    server->standby->outnumbered_since = 0;
    peers_reset_all(server->peers);
}

bool server_confirm_active(Server *server)
{
    if (server->standby && !server->is_standby && !replica_holds_lease(server->standby->replica))
        become_standby(server);
    return !server->is_standby;
}

static bool is_about_this_broker(const RequestFrame *frame)
{
    LIST_EACH (request, frame->requests) {
        Op op = op_named(request->op);
        if (op != OP_BROKER_STATUS && op != OP_BROKER_STOP && op != OP_BROKER_LISTEN)
            return false;
    }
    return true;
}

bool standby_turn_away(Server *server, Peer *peer, const Incoming *incoming, const RequestFrame *frame)
{
    Standby *standby = server->standby;
    if (!standby)
        return false;
    if (router_is_remote(incoming))
        g_hash_table_add(standby->clients,
                         g_memdup2(&(HeardClient){frame->client, clock_monotonic()}, sizeof(HeardClient)));
    if (!server->is_standby || (g_str_equal(peer->key, server->lead_key) && is_about_this_broker(frame)))
        return false;
    peers_turn_away(server->peers, peer, replica_standby_cause(standby->replica));
    return true;
}

static gboolean is_forgotten(void *client, G_GNUC_UNUSED void *unused, void *now)
{
    return *(int64_t *)now - ((HeardClient *)client)->heard_at > CLIENT_MEMORY_MS;
}

static void announce_addresses(Server *server, const char *own, BrokerEntryList brokers, Arena *arena)
{
    TextList addresses = {0};
    if (own && !server->is_standby)
        *LIST_PUSH(arena, &addresses) = own;
    LIST_EACH (broker, brokers)
        if (broker->address && !text_list_has(addresses, broker->address))
            *LIST_PUSH(arena, &addresses) = broker->address;
    peers_announce_brokers(server->peers, addresses);
}

/* Each home keeps its own lead's key, because that key tells on which machine a team's local host belongs. */
static void admit_leads(Server *server, BrokerEntryList brokers, Arena *arena)
{
    TextList others = {0};
    LIST_EACH (broker, brokers)
        if (!g_str_equal(broker->lead_key, server->lead_key))
            *LIST_PUSH(arena, &others) = broker->lead_key;
    server_admit_leads(server, others, NULL);
}

/* A broker that reaches the database, but that most clients cannot reach, gives way to one that they can. */
static void hand_over_if_outnumbered(Server *server, BrokerEntryList brokers)
{
    Standby *standby = server->standby;
    int64_t most_clients = g_hash_table_size(standby->clients), now = clock_monotonic();
    const char *successor = NULL;
    LIST_EACH (broker, brokers)
        if (broker->role == BROKER_STANDBY && broker->clients > most_clients) {
            most_clients = broker->clients;
            successor = broker->lead_key;
        }
    if (!successor || !standby->outnumbered_since)
        standby->outnumbered_since = successor ? now : 0;
    else if (now - standby->outnumbered_since >= HANDOVER_DELAY) {
        log_line("more clients reach another broker than this one");
        replica_hand_over(standby->replica, successor);
    }
}

/* A child reads the store's last checkpoint and uploads it, so no request waits for a snapshot. */
static void take_snapshot_if_due(Server *server)
{
    Standby *standby = server->standby;
    if (standby->snapshot_process ||
        replica_position(standby->replica)->bytes < replica_view(standby->replica)->snapshot_due ||
        clock_monotonic() - standby->snapshot_ended_at < SNAPSHOT_PAUSE)
        return;
    g_autoptr(GError) error = NULL;
    if (store_checkpoint(server->store, &error) == COMMIT_BROKEN) {
        server->failure = g_steal_pointer(&error);
        return;
    }
    g_clear_error(&error);
    g_autofree char *program = program_path("squadbus-broker");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", server->home, TRUE);
    const char *argv[] = {program, "--attached", "--snapshot", NULL};
    pid_t process = program_start(&(Program){argv, .environment = environment}, -1, STDERR_FILENO, &error);
    standby->snapshot_process = MAX(process, 0);
    standby->snapshot_ended_at = clock_monotonic();
    if (error)
        log_line("cannot take a snapshot: %s", error->message);
}

static void reap_snapshot_process(Standby *standby, int options)
{
    if (!standby->snapshot_process || waitpid(standby->snapshot_process, NULL, options) == 0)
        return;
    standby->snapshot_process = 0;
    standby->snapshot_ended_at = clock_monotonic();
}

static void become_active(Server *server)
{
    g_autoptr(GError) error = NULL;
    server->is_standby = false;
    blobs_share(server->blobs, server->database);
    if (server_load_state(server, &error))
        server_save_revocations(server);
    else if (server_confirm_active(server))
        server->failure = g_steal_pointer(&error);
}

bool standby_tick(Server *server)
{
    Standby *standby = server->standby;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *address = listener_address(&server->listener);
    int64_t now = clock_monotonic();
    g_hash_table_foreach_remove(standby->clients, is_forgotten, &now);
    reap_snapshot_process(standby, WNOHANG);
    bool was_active = server_confirm_active(server);
    if (server->failure ||
        !replica_tick(standby->replica, address, g_hash_table_size(standby->clients), &server->failure))
        return false;
    if (!was_active && replica_holds_lease(standby->replica))
        become_active(server);

    BrokerEntryList brokers = replica_view(standby->replica)->brokers;
    announce_addresses(server, address, brokers, arena);
    if (!server->failure && server_confirm_active(server)) {
        admit_leads(server, brokers, arena);
        blobs_sweep(server->blobs);
        take_snapshot_if_due(server);
        hand_over_if_outnumbered(server, brokers);
    } else if (database_is_connected(server->database) &&
               now - standby->revocations_saved_at >= REVOCATIONS_INTERVAL) {
        standby->revocations_saved_at = now;
        server_save_revocations(server);
    }
    return server_confirm_active(server) && !was_active;
}

bool standby_open(Server *server, GError **error)
{
    server->standby = g_new(Standby, 1);
    *server->standby = (Standby){
        .replica = replica_new(server->database, &server->store, server->store_folder, server->lead_key),
        .clients = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    server->is_standby = true;
    database_connect(server->database, START_WAIT, NULL);
    int64_t deadline = clock_monotonic() + START_WAIT;
    while (!standby_tick(server) && !server->failure && database_is_connected(server->database) &&
           !server_knows_key(server, server->lead_key) && clock_monotonic() < deadline)
        g_usleep(START_POLL_US);
    if (!server->failure)
        return true;
    standby_leave(server);
    return fail_with(error, &server->failure);
}

void standby_leave(Server *server)
{
    replica_leave(server->standby->replica);
    server_confirm_active(server);
    if (database_is_connected(server->database) && !server->failure)
        server_save_revocations(server);
}

void standby_close(Server *server)
{
    Standby *standby = g_steal_pointer(&server->standby);
    if (standby->snapshot_process)
        kill(standby->snapshot_process, SIGKILL);
    reap_snapshot_process(standby, 0);
    replica_free(standby->replica);
    g_hash_table_destroy(standby->clients);
    g_free(standby);
}

void standby_describe(const Server *server, BrokerReport *report, Arena *arena)
{
    const Replica *replica = server->standby->replica;
    report->database = database_name(server->database);
    /* An old list could name this very broker as the active one. */
    if (database_is_connected(server->database))
        report->brokers = replica_view(replica)->brokers;
    if (server->is_standby) {
        report->role = BROKER_STANDBY;
        report->standby = replica_standby_cause(replica);
        store_begin(server->store);
        report->live_teams = rules_live_teams(server->store);
        store_abort(server->store);
    }
    record_detach(&BROKER_REPORT_TYPE, report, arena);
}

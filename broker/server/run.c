/*
 * The broker's main loop: its running clock, and the leases, timers and housekeeping that the clock drives.
 */
#include <malloc.h>
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "broker/server/batch.h"
#include "broker/server/slices.h"
#include "broker/server/standby.h"

#define IDLE_EXIT_DELAY (10 * MINUTE)
#define HOUSEKEEPING_INTERVAL (2 * SECOND)
#define SAVE_INTERVAL MINUTE
#define TRIM_INTERVAL MINUTE

enum {
    TICK_MS = 100,
    /*
     * A longer gap between ticks means that the broker was stopped, asleep or in a slow commit. It could hear
     * no client then, so the time does not count.
     */
    MAX_TICK_MS = 2 * TICK_MS,
    TIMERS_PER_TICK = 256,
    /* Slices change many pages. If they filled the journal, its checkpoint would be the longest wait of all.
     */
    SLICES_PER_CHECKPOINT = 4,
};

typedef struct {
    Server *server;
    bool on_demand;
    int64_t last_tick; /* by clock_monotonic */
    int64_t next_housekeeping, next_trim, last_save_check;
} TickState;

static void end_lapsed_leases(Server *server)
{
    g_autoptr(Arena) arena = arena_new();
    TextList lapsed = leases_lapsed(server->leases, server->clock, arena);
    if (!lapsed.len)
        return;
    g_autoptr(Batch) batch = batch_new(server);
    LIST_EACH (key, lapsed)
        batch_add_broker_command(batch, OP_LEASE_LAPSE, &(LeaseLapse){.key = *key});
    batch_run(batch, NULL);
}

/* Any write saves the clock, and timer_fire is harmless when nothing is due. */
static void fire_timers(Server *server, int count)
{
    g_autoptr(Batch) batch = batch_new(server);
    while (count--)
        batch_add_broker_command(batch, OP_TIMER_FIRE, &(TimerFire){0});
    batch_run(batch, NULL);
}

/* If no deadline depends on the clock, nothing is written, so that an idle machine's disk can rest. */
static void save_clock(TickState *tick)
{
    Server *server = tick->server;
    if (server->is_standby || !server->live_teams || !server->reserve_is_full ||
        server->clock - MAX(server->clock_saved, tick->last_save_check) < SAVE_INTERVAL)
        return;
    tick->last_save_check = server->clock;
    store_begin(server->store);
    bool has_deadlines = rules_have_deadlines(server->store);
    store_abort(server->store);
    if (has_deadlines)
        fire_timers(server, 1);
}

/* A checkpoint that is refused loses nothing, and is tried again later. */
static void checkpoint(Server *server)
{
    g_autoptr(GError) error = NULL;
    if (!server->failure && store_checkpoint(server->store, &error) == COMMIT_BROKEN)
        server->failure = g_steal_pointer(&error);
}

/* Without this, an idle broker would keep the records of purged teams, and the heap of its busiest moment. */
static void trim_memory(TickState *tick)
{
    if (tick->server->clock < tick->next_trim)
        return;
    tick->next_trim = tick->server->clock + TRIM_INTERVAL;
    store_drop_cache(tick->server->store);
    malloc_trim(0);
}

static void do_housekeeping(TickState *tick)
{
    Server *server = tick->server;
    peers_forget_silent(server->peers, server->clock);
    peers_flush(server->peers);
    listener_retry(&server->listener);
    /* A broker with running teams, a TCP endpoint or a database never counts as idle. */
    if (server->live_teams || server->listener.wanted || server->database)
        server->last_request = server->clock;
    server->slices.has_stored_work = true;
    save_clock(tick);
    checkpoint(server);
    trim_memory(tick);
    if (!server_owns_home(server) ||
        (tick->on_demand && server->clock - server->last_request >= IDLE_EXIT_DELAY))
        server->stopping = true;
}

static gboolean on_tick(void *data)
{
    TickState *tick = data;
    Server *server = tick->server;
    int64_t now = clock_monotonic();
    server->clock += MIN(now - tick->last_tick, MAX_TICK_MS);
    tick->last_tick = now;
    /* A broker that becomes active goes on from the clock in the store. */
    if (server->standby && standby_tick(server))
        *tick = (TickState){server, tick->on_demand, .last_tick = now};
    if (!server->is_standby)
        end_lapsed_leases(server);
    if (!server->is_standby && server->next_deadline <= server->clock)
        fire_timers(server, TIMERS_PER_TICK);
    if (server->clock >= tick->next_housekeeping) {
        tick->next_housekeeping = server->clock + HOUSEKEEPING_INTERVAL;
        do_housekeeping(tick);
    }
    return G_SOURCE_CONTINUE;
}

static void on_stop_signal(void *server)
{
    ((Server *)server)->stopping = true;
}

bool server_run(Server *server, bool on_demand, GError **error)
{
    TickState tick = {server, on_demand, .last_tick = clock_monotonic()};
    guint sources[] = {
        g_timeout_add(TICK_MS, on_tick, &tick),
        signal_watch(SIGTERM, on_stop_signal, server),
        signal_watch(SIGINT, on_stop_signal, server),
    };
    log_line("started, version " SQUADBUS_VERSION);
    for (int64_t slices = 0; !server->stopping && !server->failure;) {
        g_main_context_iteration(NULL, !slices_are_due(server));
        if (!slices_are_due(server))
            continue;
        if (++slices % (SLICES_PER_CHECKPOINT + 1))
            slices_run(server);
        else
            checkpoint(server);
    }
    slices_drop_requests(server);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    /* This last write saves the clock. */
    if (server->reserve_is_full && !server->failure && !server->is_standby)
        fire_timers(server, 1);
    if (server->standby)
        standby_leave(server);
    checkpoint(server);
    if (server->failure)
        return fail(error, ERROR_STORAGE, "%s", server->failure->message);
    log_line("stopped");
    return true;
}

#include "lead/ops/ssh/tunnels.h"

#include <inttypes.h>
#include <signal.h>

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/signals.h"
#include "client/broker_start.h"
#include "client/identity.h"
#include "lead/ops/ssh/ssh.h"
#include "schemas/codec/json_file.h"

#define FIRST_PAUSE (SECOND / 2)
#define LONGEST_PAUSE (20 * SECOND)

enum {
    CHECK_INTERVAL_MS = 500,
};

typedef struct {
    char *forward; /* the argument of ssh -R */
    pid_t pid;     /* 0 while no ssh runs */
    bool is_freeing_port;
    int64_t started_at, pause;
    uint64_t seen_in_round;
} Tunnel;

typedef struct {
    Lead *lead;
    Children *children;
    Client *follower;    /* with several brokers, it finds the active one */
    GHashTable *tunnels; /* by the name of the target's file */
    uint64_t round;
    bool is_stopping;
} TunnelKeeper;

static void tunnel_free(void *data)
{
    g_free(((Tunnel *)data)->forward);
    g_free(data);
}

static void on_ssh_output(G_GNUC_UNUSED void *data, ChildStream stream, const char *bytes, size_t size)
{
    if (stream == STREAM_ERRORS)
        log_line("tunnel: %.*s", (int)size, bytes);
}

/* Two ssh commands alternate: one holds the tunnel, and the other frees the tunnel's port on the server. */
static void on_ssh_exited(void *data, G_GNUC_UNUSED int status)
{
    Tunnel *tunnel = data;
    bool was_stable = clock_monotonic() - tunnel->started_at > LONGEST_PAUSE;
    if (!tunnel->is_freeing_port)
        tunnel->pause = was_stable ? 0 : CLAMP(2 * tunnel->pause, FIRST_PAUSE, LONGEST_PAUSE);
    tunnel->is_freeing_port = !tunnel->is_freeing_port;
    tunnel->pid = 0;
}

static void keep_tunnel_open(TunnelKeeper *keeper, Tunnel *tunnel, const SshTarget *target,
                             const char *broker, Arena *arena)
{
    const char *forward = arena_printf(arena, "127.0.0.1:%" PRId64 ":%s", target->tunnel_port, broker);
    if (tunnel->pid && !g_str_equal(forward, tunnel->forward))
        kill(-tunnel->pid, SIGTERM);
    if (tunnel->pid || (tunnel->is_freeing_port && clock_monotonic() < tunnel->started_at + tunnel->pause))
        return;
    const char *options[] = {"-oControlPath=none", "-oExitOnForwardFailure=yes", "-R", forward, NULL};
    Program program = ssh_program(target, tunnel->is_freeing_port ? NULL : options, "exec sh", arena);
    program.input = ssh_script(tunnel->is_freeing_port ? (const char *[]){"end_process", "tunnel", NULL}
                                                       : (const char *[]){"hold_tunnel", NULL},
                               arena);
    g_free(tunnel->forward);
    tunnel->forward = g_strdup(forward);
    tunnel->started_at = clock_monotonic();
    tunnel->pid = children_start(keeper->children, &program,
                                 &(ChildWatcher){on_ssh_output, on_ssh_exited, .data = tunnel}, NULL);
    if (tunnel->pid < 0)
        on_ssh_exited(tunnel, -1);
}

/* Returns the active one of several brokers, unless that is the home's own. */
static const char *find_active_broker(TunnelKeeper *keeper)
{
    const char *home = keeper->lead->home;
    if (!keeper->follower && folder_has(home, HOME_KNOWN_BROKERS) &&
        (keeper->follower = lead_connect(home, false, NULL)))
        client_keep_lease(keeper->follower, MINUTE, NULL, NULL);
    return keeper->follower ? client_address(keeper->follower) : NULL;
}

/* Returns ADDR:PORT, at which this machine reaches the broker, or NULL if the broker has no TCP address. */
static const char *find_broker_address(TunnelKeeper *keeper, Arena *arena)
{
    const Lead *lead = keeper->lead;
    const char *active = find_active_broker(keeper);
    Membership joined = {0};
    g_autofree char *endpoint = NULL;
    if (active)
        endpoint = g_strdup(active);
    else if (json_file_load(&MEMBERSHIP_TYPE, path_join(arena, lead->home, HOME_LEAD_MEMBERSHIP), &joined,
                            arena, NULL))
        endpoint = g_strdup(joined.credentials.address);
    else if (broker_is_running(lead->home) || broker_has_crashed(lead->home))
        g_file_get_contents(path_join(arena, lead->home, HOME_LISTEN), &endpoint, NULL, NULL);
    if (!endpoint || !g_str_has_prefix(endpoint, "tcp://"))
        return NULL;
    const char *address = g_strstrip(endpoint) + strlen("tcp://");
    return *address == '*' ? arena_printf(arena, "127.0.0.1%s", address + 1) : arena_text(arena, address);
}

static gboolean end_if_unwanted(G_GNUC_UNUSED void *name, void *data, void *keeper)
{
    const Tunnel *tunnel = data;
    bool is_wanted = tunnel->seen_in_round == ((TunnelKeeper *)keeper)->round;
    if (!is_wanted && tunnel->pid)
        kill(-tunnel->pid, SIGTERM);
    return !is_wanted && !tunnel->pid;
}

/* Makes the running tunnels match the targets in the home. */
static gboolean reconcile(void *data)
{
    TunnelKeeper *keeper = data;
    g_autoptr(Arena) arena = arena_new();
    const char *folder = path_join(arena, keeper->lead->home, HOME_TUNNELS);
    const char *broker = keeper->is_stopping ? NULL : find_broker_address(keeper, arena);
    g_autoptr(GDir) files = broker ? g_dir_open(folder, 0, NULL) : NULL;
    keeper->round++;
    SshTarget target;
    for (const char *file; files && (file = g_dir_read_name(files));) {
        if (!g_str_has_suffix(file, ".json") ||
            !json_file_load(&SSH_TARGET_TYPE, path_join(arena, folder, file), &target, arena, NULL))
            continue;
        Tunnel *tunnel = g_hash_table_lookup(keeper->tunnels, file);
        if (!tunnel)
            g_hash_table_insert(keeper->tunnels, g_strdup(file), tunnel = g_new0(Tunnel, 1));
        tunnel->seen_in_round = keeper->round;
        keep_tunnel_open(keeper, tunnel, &target, broker, arena);
    }
    g_hash_table_foreach_remove(keeper->tunnels, end_if_unwanted, keeper);
    return G_SOURCE_CONTINUE;
}

static void on_stop_signal(void *keeper)
{
    ((TunnelKeeper *)keeper)->is_stopping = true;
}

bool tunnels_run(Lead *lead, G_GNUC_UNUSED GError **error)
{
    g_auto(Descriptor) lock = file_lock(path_join(lead->arena, lead->home, HOME_TUNNELS_LOCK), NULL);
    daemon_ready();
    if (lock < 0)
        return true;
    g_autoptr(GHashTable) tunnels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tunnel_free);
    g_autoptr(Children) children = children_new(NULL, NULL);
    TunnelKeeper keeper = {lead, children, .tunnels = tunnels};
    guint timer = g_timeout_add(CHECK_INTERVAL_MS, reconcile, &keeper);
    guint stop = signal_watch(SIGTERM, on_stop_signal, &keeper);
    reconcile(&keeper);
    while (g_hash_table_size(tunnels))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
    g_source_remove(stop);
    g_clear_pointer(&keeper.follower, client_free);
    return true;
}

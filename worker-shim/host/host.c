#include "worker-shim/host/host.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/signals.h"
#include "client/call.h"
#include "client/payment.h"
#include "schemas/codec/json.h"
#include "schemas/levels.h"
#include "schemas/terms.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/host/shims.h"

#define EXIT_TIMEOUT (3 * SECOND)
#define JOIN_ONLY_TIMEOUT (6 * SECOND)

enum {
    RETRY_MS = 250,
    CHECK_INTERVAL_MS = 2000,
    MAX_REPORTED_WORKTREES = 64,
};

typedef struct {
    const HostSetup *setup;
    Client *client;
    ShimTable *shims;
    int64_t started_at, seen_revision, lease;
    guint retry_source;
    bool reported_ready, is_disconnected, stop_requested;
    bool teardown_begun, upload_started;
    char *last_hello; /* as JSON */
    GError *failure;
} HostDaemon;

static void on_orders(void *data, const void *reply, const GError *error);

static gboolean watch_orders(void *data)
{
    HostDaemon *host = data;
    host->retry_source = 0;
    client_send_retrying(host->client, OP_HOST_WATCH, &(HostWatch){.seen = host->seen_revision}, on_orders,
                         host);
    return G_SOURCE_REMOVE;
}

static void on_watch_failed(HostDaemon *host, const GError *error)
{
    bool is_key_unknown = g_str_equal(error->message, UNKNOWN_KEY_MESSAGE);
    if (is_key_unknown && !host->seen_revision &&
        clock_monotonic() < host->started_at + host->setup->admission_timeout)
        host->retry_source = g_timeout_add(RETRY_MS, watch_orders, host);
    else if (!host->failure)
        host->failure = g_error_copy(error);
}

/* Finds who pays for each agent in `contained`, which lists the allowed agents that have a provider. */
static PayerList find_payers(const HostDaemon *host, Arena *arena)
{
    PayerList payers = {0};
    const HostPolicy *policy = host->setup->policy;
    for (size_t i = 0; policy && i < policy->terms.contained.len; i++)
        *LIST_PUSH(arena, &payers) =
            payment_describe(agent_find(policy->terms.contained.items[i]), "the host's", arena);
    return payers;
}

static HostHello compose_hello(const HostDaemon *host, Arena *arena)
{
    const HostSetup *setup = host->setup;
    HostHello hello = {.capacity = setup->capacity,
                       .version = SQUADBUS_VERSION,
                       .level = HOST_LEVEL,
                       .payers = find_payers(host, arena)};
    if (!setup->policy)
        return hello;
    hello.terms = setup->policy->terms;
    hello.kept = worktrees_marked(setup->policy->workdir, WORKTREE_KEPT_MARK, arena);
    hello.kept.len = MIN(hello.kept.len, MAX_REPORTED_WORKTREES);
    /* The audit's URL check needs curl. Only an agent's work needs a sandbox or a worktree. */
    const char *needed[] = {"curl", hello.terms.audit_only ? NULL : "bwrap", "git", NULL};
    for (const char **program = needed; *program; program++)
        if (!program_is_installed(*program))
            *LIST_PUSH(arena, &hello.lacks) = *program;
    return hello;
}

static void send_hello(HostDaemon *host)
{
    g_autoptr(Arena) arena = arena_new();
    HostHello hello = compose_hello(host, arena);
    g_free(host->last_hello);
    host->last_hello = json_print_record(&HOST_HELLO_TYPE, &hello);
    client_send_retrying(host->client, OP_HOST_HELLO, &hello, NULL, NULL);
}

/* Repeats the hello if it has changed: an agent may be logged in later, and kept worktrees come and go. */
static void report_changes(HostDaemon *host)
{
    if (!host->setup->policy || !host->last_hello || host->is_disconnected || host->stop_requested)
        return;
    g_autoptr(Arena) arena = arena_new();
    HostHello hello = compose_hello(host, arena);
    g_autofree char *hello_json = json_print_record(&HOST_HELLO_TYPE, &hello);
    if (!g_str_equal(hello_json, host->last_hello))
        send_hello(host);
}

/*
 * The broker's record of what this host allows is outdated after an upgrade, or after a backup is restored.
 */
static bool is_outdated(const Host *record, const HostSetup *setup)
{
    if (record->level && record->level != HOST_LEVEL)
        return true;
    if (record->team || !setup->policy)
        return false;
    return !terms_equal(&record->terms, &setup->policy->terms) ||
           g_strcmp0(record->version, SQUADBUS_VERSION) != 0 ||
           record->capacity != (setup->capacity ? setup->capacity : LIMIT_HOST_WORKERS);
}

static void on_torn_down(void *host, G_GNUC_UNUSED int status)
{
    watch_orders(host);
}

/* Saves the worktrees that an earlier host left, before their tasks can go to other members. */
static bool begin_teardown(HostDaemon *host, const Host *record)
{
    if (host->teardown_begun || record->member)
        return false;
    host->teardown_begun = true;
    g_autoptr(Arena) arena = arena_new();
    CodeJob job = {.names = worktrees_recorded(record->team, arena)};
    return job.names.len && shims_start_step(host->shims, "salvage", job, on_torn_down, host);
}

static void on_upload_ended(void *data, int status)
{
    HostDaemon *host = data;
    /* Unless the step was killed, it has told the broker the base commit, or why the upload failed. */
    if (!WIFSIGNALED(status))
        return;
    if (!host->failure)
        error_set(&host->failure, ERROR_FAILED, "the upload of the team's repository was killed");
}

static void on_orders(void *data, const void *reply, const GError *error)
{
    HostDaemon *host = data;
    const HostOrders *orders = reply;
    if (error) {
        on_watch_failed(host, error);
        return;
    }
    if (orders->lease != host->lease)
        client_keep_lease(host->client, host->lease = orders->lease, NULL, NULL);
    if (begin_teardown(host, orders->host))
        return;
    if (orders->share && !host->upload_started)
        host->upload_started = shims_start_step(host->shims, "share",
                                                (CodeJob){.team = orders->host->team, .code = orders->share},
                                                on_upload_ended, host);
    /* A joined host may have been restarted with other options, so it says hello at each start. */
    if (!host->stop_requested &&
        (orders->host->state == HOST_OFFLINE || (!host->seen_revision && host->setup->policy) ||
         is_outdated(orders->host, host->setup)))
        send_hello(host);
    shims_reconcile(host->shims, orders->placements);
    host->seen_revision = orders->host->revision;
    watch_orders(host);
}

static void on_stop_signal(void *data)
{
    ((HostDaemon *)data)->stop_requested = true;
}

static gboolean on_periodic_check(void *data)
{
    HostDaemon *host = data;
    const char *problem = client_connection_error(host->client);
    if (host->setup->client.credentials.address && host->is_disconnected != (problem != NULL))
        log_line("%s%s", problem ? problem : "the broker is back", problem ? "; trying again" : "");
    host->is_disconnected = problem != NULL;
    if (problem && host->setup->only_joins && clock_monotonic() > host->started_at + JOIN_ONLY_TIMEOUT &&
        !host->failure)
        error_set(&host->failure, ERROR_UNREACHABLE, "cannot join: %s", problem);
    report_changes(host);
    if (access(host->setup->folder, F_OK) != 0 && !host->failure)
        error_set(&host->failure, ERROR_NOT_FOUND, "its folder, %s, has been removed", host->setup->folder);
    return G_SOURCE_CONTINUE;
}

static void serve(HostDaemon *host)
{
    watch_orders(host);
    while (!host->stop_requested && !host->failure) {
        g_main_context_iteration(NULL, TRUE);
        if (!host->reported_ready && !host->failure && host->seen_revision &&
            !client_is_writing(host->client)) {
            host->reported_ready = true;
            host->setup->ready(host->setup->data);
            host->stop_requested |= host->setup->only_joins;
        }
    }
    shims_stop_all(host->shims, host->failure ? 0 : EXIT_TIMEOUT);
    /*
     * A local host's key is revoked when its team ends. It finishes removing worktrees, because no host will
     * start for that team again.
     */
    if (host->failure && error_code(host->failure) == ERROR_REVOKED)
        shims_await_teardown(host->shims, &host->stop_requested);
    /* Only a joined host tells the broker that it is leaving. A local host is started again by the next
     * command that needs it. */
    g_autoptr(Arena) arena = arena_new();
    if (!host->failure && host->setup->policy && !host->is_disconnected)
        client_call(host->client, OP_HOST_LEAVE, &(HostLeave){0}, NULL, EXIT_TIMEOUT, arena, NULL);
}

/* The host stops on SIGHUP, as when its ssh session ends, unless it runs under nohup. */
static guint watch_hangup(HostDaemon *host)
{
    struct sigaction action;
    sigaction(SIGHUP, NULL, &action);
    return action.sa_handler == SIG_IGN ? 0 : signal_watch(SIGHUP, on_stop_signal, host);
}

bool host_run(const HostSetup *setup, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    HostDaemon host = {.setup = setup, .client = client_new(&setup->client), .started_at = clock_monotonic()};
    host.shims = shims_new(host.client, setup->folder, setup->policy);
    guint sources[] = {
        signal_watch(SIGTERM, on_stop_signal, &host),
        signal_watch(SIGINT, on_stop_signal, &host),
        watch_hangup(&host),
        g_timeout_add(CHECK_INTERVAL_MS, on_periodic_check, &host),
    };
    serve(&host);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_clear_handle_id(&sources[i], g_source_remove);
    g_clear_handle_id(&host.retry_source, g_source_remove);
    shims_free(host.shims);
    client_free(host.client);
    g_free(host.last_hello);
    if (host.failure && !host.stop_requested) {
        g_propagate_error(error, host.failure);
        return false;
    }
    g_clear_error(&host.failure);
    return true;
}

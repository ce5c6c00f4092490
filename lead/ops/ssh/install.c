#include "lead/ops/ssh/install.h"

#include <inttypes.h>
#include <netdb.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/identity.h"
#include "lead/core/helper_process.h"
#include "lead/ops/broker.h"
#include "lead/ops/ssh/build.h"
#include "lead/ops/ssh/cleanup.h"
#include "schemas/names.h"

/*
 * The caller appends the build's id, which becomes $0. Only a complete copy gets the .complete file. A
 * partial copy is removed, because it may have filled the disk. data/ssh/host.sh uses the same folder. Every
 * login shell reads these quotes alike.
 */
#define UNPACK_COMMAND                                                                                       \
    "sh -c 'cd && cd .local/lib/squadbus-host || exit; "                                                     \
    "tar -xozf - && : >$0.complete || { rm -rf $0; exit 1; }' "
#define DEFAULT_LISTEN "tcp://0.0.0.0:7411"
#define ONLINE_TIMEOUT MINUTE

enum {
    POLL_INTERVAL_US = 100000,
    /* Linux gives outgoing connections the ports from 32768 on. */
    FIRST_TUNNEL_PORT = 20000,
    LAST_TUNNEL_PORT = 32000,
    SHOWN_OUTPUT_BYTES = 600,
    /* Each drained host holds a descriptor and a process here. */
    MAX_DRAINED_AT_ONCE = 100,
};

typedef struct {
    SshTarget target, earlier_target;
    HostInstall *result;
    SshCall call;
    const char *description; /* what the script's `describe` printed */
    Host host;               /* the broker's record; its name is NULL if the server has not joined */
    int undrain_cleanup;     /* undoes our drain of the host if this process is killed; or 0 */
    bool is_new, is_started, has_noted_wait;
    int64_t started_at;
} Server;

typedef struct {
    Lead *lead;
    const InstallRequest *request;
    LIST_OF(Server) servers;
    HostBuild build;
    BrokerReport broker;
} Installer;

#define EACH_UNFINISHED(server, installer)                                                                   \
    LIST_EACH (server, (installer)->servers)                                                                 \
        if (!(server)->result->outcome)

static bool has_unfinished(const Installer *installer)
{
    EACH_UNFINISHED (server, installer)
        return true;
    return false;
}

static void fail_server(Server *server, const char *cause)
{
    server->result->outcome = INSTALL_FAILED;
    server->result->error = cause;
}

/* Finds the value of a line `squadbus KEY VALUE` that the script printed. */
static const char *find_fact(const char *output, const char *key, Arena *arena)
{
    TextList found = text_list_matches(arena, arena_printf(arena, "squadbus %s (.*)", key), 0, output);
    return found.len ? found.items[found.len - 1] : NULL;
}

static void prepare_script(Installer *installer, Server *server, const char *const *call, SshCalls *calls)
{
    Arena *arena = installer->lead->arena;
    server->call = (SshCall){.program = ssh_program(&server->target, NULL, "exec sh", arena)};
    server->call.program.input = ssh_script(call, arena);
    *LIST_PUSH(arena, calls) = &server->call;
}

/* Runs the calls, and marks each server whose call fails as failed. */
static void run_calls(Installer *installer, SshCalls calls)
{
    static const struct {
        const char *pattern, *advice;
    } ADVICE[] = {
        {"Host key verification failed", "Connect once with ssh yourself, and check the server's key."},
        {"Permission denied \\(",
         "No password can be asked for here, so use a key, an agent or ControlMaster."},
        {"cannot join: .*(reach|answer)",
         "If the server cannot reach this machine, use --tunnel or --address."},
    };
    Arena *arena = installer->lead->arena;
    ssh_run_all(calls, arena);
    EACH_UNFINISHED (server, installer) {
        if (!server->call.output || server->call.succeeded)
            continue;
        /*
         * The cause is the last line, apart from the host's dated log lines, the script's facts, and tar's
         * closing line, which gives no cause.
         */
        TextList lines = text_list_matches(arena, "(?m)^(?![0-9]{4}-|squadbus |tar: Exiting)([^\\r\\n]+)", 0,
                                           server->call.output);
        const char *cause = lines.len ? lines.items[lines.len - 1] : "ssh failed, and printed nothing";
        for (size_t i = 0; i < G_N_ELEMENTS(ADVICE); i++)
            if (g_regex_match_simple(ADVICE[i].pattern, server->call.output, 0, 0))
                cause = arena_printf(arena, "%s\n%s", cause, ADVICE[i].advice);
        fail_server(server, text_tail(cause, SHOWN_OUTPUT_BYTES));
    }
}

static bool refresh_hosts(Installer *installer, Arena *arena, GError **error)
{
    FleetPage fleet;
    if (!lead_call(installer->lead, OP_LIST_FLEET, &(ListFleet){0}, &fleet, 0, arena, error))
        return false;
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (host, fleet.hosts)
        if (host->state != HOST_REVOKED)
            g_hash_table_insert(by_name, name_fold(host->name), host);
    EACH_UNFINISHED (server, installer) {
        g_autofree char *name = name_fold(server->target.name);
        const Host *host = g_hash_table_lookup(by_name, name);
        server->host = host ? *host : (Host){0};
    }
    return true;
}

static void finish_server(Installer *installer, Server *server, InstallOutcome outcome)
{
    server->result->outcome = outcome;
    LIST_EACH (program, server->host.lacks)
        *LIST_PUSH(installer->lead->arena, &server->result->lacks) =
            arena_text(installer->lead->arena, *program);
}

static bool lacks_a_label(const Server *server)
{
    size_t matching_labels = 0;
    LIST_EACH (wanted, server->target.labels)
        LIST_EACH (label, server->host.labels)
            matching_labels +=
                g_str_equal(wanted->name, label->name) && g_str_equal(wanted->value, label->value);
    return matching_labels < server->target.labels.len;
}

static void examine_servers(Installer *installer)
{
    Arena *arena = installer->lead->arena;
    const InstallRequest *request = installer->request;
    SshCalls calls = {0};
    EACH_UNFINISHED (server, installer)
        prepare_script(installer, server, (const char *[]){"describe", installer->build.id, NULL}, &calls);
    run_calls(installer, calls);
    struct utsname this_machine;
    uname(&this_machine);
    const char *our_system = arena_printf(arena, "%s %s", this_machine.sysname, this_machine.machine);
    EACH_UNFINISHED (server, installer) {
        server->description = server->call.output;
        server->is_new = !server->host.name;
        if (!server->is_new && lacks_a_label(server))
            lead_note(installer->lead, "%s keeps its labels; `lead host label` changes them",
                      server->target.name);
        const char *system = find_fact(server->description, "system", arena);
        const char *running = find_fact(server->description, "running", arena);
        bool changes_settings = request->host_flags.len || request->address || request->tunnel;
        if (!system || !find_fact(server->description, "folder", arena))
            fail_server(server, "its login does not run `sh`");
        else if (!g_str_equal(system, our_system))
            fail_server(server,
                        arena_printf(arena,
                                     "it is %.80s, and this build is for %s. Install squadbus there, and "
                                     "use `lead host invite`",
                                     system, our_system));
        else if (running && server->is_new)
            fail_server(server, "it runs a host already, under another name or for another broker");
        else if (!server->is_new && !find_fact(server->description, "joined", arena))
            fail_server(server,
                        arena_printf(arena,
                                     "a host has this name, but this server lacks its key. If the server "
                                     "was reinstalled, run `lead host revoke %s`, and add it again with its "
                                     "labels and limits. If it is another server, give it an alias in ssh",
                                     server->target.name));
        else if (running && g_str_equal(running, installer->build.id) && !changes_settings &&
                 server->host.state != HOST_OFFLINE)
            finish_server(installer, server, INSTALL_UNCHANGED);
    }
}

static bool copy_build(Installer *installer, GError **error)
{
    Arena *arena = installer->lead->arena;
    SshCalls calls = {0};
    EACH_UNFINISHED (server, installer) {
        if (find_fact(server->description, "copied", arena))
            continue;
        const char *archive =
            host_build_archive(&installer->build, find_fact(server->description, "folder", arena), error);
        if (!archive)
            return false;
        const char *command = arena_printf(arena, UNPACK_COMMAND "%s", installer->build.id);
        server->call = (SshCall){ssh_program(&server->target, NULL, command, arena), .input_path = archive};
        *LIST_PUSH(arena, &calls) = &server->call;
    }
    run_calls(installer, calls);
    return true;
}

/* A tunnel ends on this machine, so the broker then needs no port that other machines can reach. */
static bool ensure_listening(Installer *installer, GError **error)
{
    Lead *lead = installer->lead;
    if (!lead_start_broker(lead, &(BrokerSetup){0}, &installer->broker, error))
        return false;
    if (installer->broker.address || !has_unfinished(installer))
        return true;
    const char *endpoint = installer->request->tunnel ? "tcp://127.0.0.1:0" : DEFAULT_LISTEN;
    if (!lead_start_broker(lead, &(BrokerSetup){.listen.address = endpoint}, &installer->broker, error)) {
        g_prefix_error(
            error,
            "the broker must listen for servers, so choose an address with `lead broker start --listen`: ");
        return false;
    }
    if (!installer->request->tunnel)
        lead_note(lead, "the broker now listens on %s, and admits only keys that you have invited", endpoint);
    return true;
}

static bool is_local_address(const char *address)
{
    struct addrinfo *found;
    if (getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET},
                    &found))
        return false;
    g_auto(Descriptor) probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_local = bind(probe, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return is_local;
}

/*
 * Prefers the address that our ssh connection came from, because the server is most likely to reach it. NULL
 * stands for the broker's own address.
 */
static const char *choose_address(const Installer *installer, const Server *server)
{
    Arena *arena = installer->lead->arena;
    if (server->target.tunnel_port)
        return arena_printf(arena, "127.0.0.1:%" PRId64, server->target.tunnel_port);
    const char *ssh_client = find_fact(server->description, "client", arena);
    if (!installer->request->address && ssh_client && !home_has_joined(installer->lead->home) &&
        is_local_address(ssh_client))
        LIST_EACH (endpoint, installer->broker.endpoints)
            if (g_str_has_prefix(*endpoint, "tcp://0.0.0.0:") || g_str_has_prefix(*endpoint, "tcp://[::]:"))
                return arena_printf(arena, "%s%s", ssh_client, strrchr(*endpoint, ':'));
    return installer->request->address;
}

/* A host that has joined takes only the address from a token, so its token needs no invitation. */
static bool prepare_start(Installer *installer, Server *server, SshCalls *calls, GError **error)
{
    Lead *lead = installer->lead;
    const InstallRequest *request = installer->request;
    SshTarget *target = &server->target;
    if (request->tunnel && !target->tunnel_port)
        target->tunnel_port = g_random_int_range(FIRST_TUNNEL_PORT, LAST_TUNNEL_PORT);
    const char *address = choose_address(installer, server);
    const char *ssh_client = find_fact(server->description, "client", lead->arena);
    if (server->is_new && !address && g_str_has_prefix(installer->broker.address, "tcp://127.") &&
        ssh_client && !g_regex_match_simple("^(127\\.|::1$)", ssh_client, 0, 0))
        return fail(error, ERROR_CONFLICT,
                    "the broker listens only on loopback. Use --tunnel, or first run `lead broker start "
                    "--listen " DEFAULT_LISTEN "`");
    IssuedInvitation issued = {.token = ""};
    bool has_token = server->is_new
                         ? lead_invite(lead, (Invite){target->name, GUEST_HOST, .labels = target->labels},
                                       address, &issued, error)
                         : !(request->address || request->tunnel) ||
                               lead_issue_token(lead, GUEST_HOST, address, &issued, error);
    if (!has_token || !ssh_target_save(lead, target, error))
        return false;
    const char *port = arena_printf(lead->arena, "%" PRId64, target->tunnel_port);
    TextList call = {0};
    text_list_add_all(lead->arena, &call,
                      (const char *[]){"install", installer->build.id, port, issued.token, NULL});
    text_list_append(lead->arena, &call, request->host_flags);
    *LIST_PUSH(lead->arena, &call) = NULL;
    prepare_script(installer, server, call.items, calls);
    server->is_started = true;
    return true;
}

static void drain_host(Lead *lead, Server *server)
{
    Arena *arena = lead->arena;
    const char *undo[] = {"env",
                          arena_printf(arena, "SQUADBUS_HOME=%s", lead->home),
                          arena_take(arena, program_path("lead")),
                          "host",
                          "drain",
                          "--undo",
                          server->target.name,
                          NULL};
    server->undrain_cleanup = cleanup_arrange(undo, arena);
    if (server->undrain_cleanup)
        ask_host_drain(lead, &(HostDrain){.name = server->target.name}, &server->host, NULL);
}

/*
 * A host is drained only once it is idle, because draining would strand the remaining tasks of its runs. The
 * drain then keeps new work away until the restart is over.
 */
static bool reserve_if_idle(Installer *installer, Server *server, int64_t deadline)
{
    Lead *lead = installer->lead;
    Host *host = &server->host;
    if (host->state == HOST_ONLINE && !host->workers && !server->undrain_cleanup)
        drain_host(lead, server);
    if (!host->workers || host->state == HOST_OFFLINE)
        return true;
    if (!server->has_noted_wait)
        lead_note(lead, "waiting for the work on %s to end; `lead host drain %s` moves idle members away",
                  host->name, host->name);
    server->has_noted_wait = true;
    if (deadline && clock_monotonic() >= deadline)
        fail_server(server, "it still has work, so it was left as it is");
    return false;
}

static void start_idle_servers(Installer *installer, int64_t deadline)
{
    Lead *lead = installer->lead;
    SshCalls calls = {0};
    EACH_UNFINISHED (server, installer) {
        g_autoptr(GError) cause = NULL;
        if (!server->is_started && calls.len < MAX_DRAINED_AT_ONCE &&
            reserve_if_idle(installer, server, deadline) && !prepare_start(installer, server, &calls, &cause))
            fail_server(server, arena_text(lead->arena, cause->message));
    }
    if (!calls.len)
        return;
    tunnels_ensure(lead);
    run_calls(installer, calls);
    LIST_EACH (server, installer->servers) {
        if (!server->is_started || server->started_at)
            continue;
        server->started_at = clock_monotonic();
        server->result->service = find_fact(server->call.output, "service", lead->arena);
    }
}

static void check_started_servers(Installer *installer)
{
    EACH_UNFINISHED (server, installer) {
        if (server->is_started && !server->host.name)
            fail_server(server,
                        "it has joined under another name; revoke that host, and add the server again");
        else if (server->is_started && server->host.state != HOST_OFFLINE)
            finish_server(installer, server, server->is_new ? INSTALL_JOINED : INSTALL_RESTARTED);
        else if (server->is_started && clock_monotonic() > server->started_at + ONLINE_TIMEOUT)
            fail_server(server, "it did not come online; see ~/.local/lib/squadbus-host/log there");
    }
    LIST_EACH (server, installer->servers)
        if (server->undrain_cleanup && (server->is_started || server->result->outcome) &&
            ask_host_drain(installer->lead, &(HostDrain){server->target.name, .undo = true}, &(Host){0},
                           NULL))
            cleanup_cancel(&server->undrain_cleanup);
}

static bool start_servers(Installer *installer, GError **error)
{
    int64_t deadline = installer->request->timeout ? clock_monotonic() + installer->request->timeout : 0;
    for (;; g_usleep(POLL_INTERVAL_US)) {
        g_autoptr(Arena) arena = arena_new();
        if (!refresh_hosts(installer, arena, error))
            return false;
        check_started_servers(installer);
        if (!has_unfinished(installer))
            return true;
        start_idle_servers(installer, deadline);
    }
}

/*
 * Removes the invitation and tunnel of each server that never joined. A host whose restart failed gets back
 * its earlier ssh target, and so its tunnel.
 */
static void undo_failed_installs(Installer *installer)
{
    Lead *lead = installer->lead;
    LIST_EACH (server, installer->servers) {
        const char *name = server->target.name;
        if (!server->is_new && server->is_started && !server->call.succeeded && server->earlier_target.name)
            ssh_target_save(lead, &server->earlier_target, NULL);
        if (server->is_new && server->is_started && server->result->error &&
            !ask_list_fleet(lead, &(ListFleet){{&name, 1, 1}}, &(FleetPage){0}, NULL)) {
            ask_revoke(lead, &(Revoke){name}, &(FleetPage){0}, NULL);
            ssh_target_forget(lead, name);
        }
    }
}

bool lead_install_hosts(Lead *lead, const InstallRequest *request, HostInstalls *results, GError **error)
{
    Installer installer = {lead, .request = request};
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (target, request->targets) {
        if (!name_check_unreserved(target->name, error))
            return false;
        if (!g_hash_table_add(names, name_fold(target->name)))
            return fail(error, ERROR_INVALID, "%s is given twice", target->name);
        LIST_PUSH(lead->arena, results)->host = target->name;
    }
    for (size_t i = 0; i < results->len; i++) {
        Server *server = LIST_PUSH(lead->arena, &installer.servers);
        *server = (Server){request->targets.items[i], .result = &results->items[i]};
        server->earlier_target = ssh_target_load(lead, server->target.name);
        server->target.tunnel_port = request->address ? 0 : server->earlier_target.tunnel_port;
    }
    bool succeeded = host_build_gather(&installer.build, lead->arena, error) &&
                     refresh_hosts(&installer, lead->arena, error);
    if (succeeded)
        examine_servers(&installer);
    succeeded = succeeded && copy_build(&installer, error);
    host_build_clear(&installer.build);
    succeeded = succeeded && ensure_listening(&installer, error) && start_servers(&installer, error);
    undo_failed_installs(&installer);
    return succeeded;
}

#include "lead/ops/broker.h"

#include "base/clock.h"
#include "base/endpoint.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "base/process_tree.h"
#include "base/text_list.h"
#include "client/broker_start.h"
#include "client/identity.h"
#include "client/membership.h"
#include "client/token.h"

#define EXIT_TIMEOUT MINUTE
#define FIRST_STATUS_TIMEOUT SECOND

enum {
    POLL_INTERVAL_US = 2000,
};

static bool has_no_broker(const Lead *lead)
{
    return !home_has_joined(lead->home) && !broker_can_be_reached(lead->home);
}

/* Asks the home's own broker even if that is a standby or is silent. A home that has joined asks the active
 * one. */
static bool ask_own_broker(Lead *lead, Op op, const void *request, void *reply, int64_t timeout,
                           GError **error)
{
    Client *client = lead_client(lead, error);
    if (!client)
        return false;
    client_stay_home(client, true);
    bool is_answered = lead_ask(lead, op, request, reply, timeout, error);
    client_stay_home(client, false);
    return is_answered;
}

/* A dying broker holds its lock for a moment and never answers, so the first request has a short time-out. */
bool lead_find_broker(Lead *lead, BrokerReport *report, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!has_no_broker(lead))
        lead->client = lead_connect(lead->home, false, &cause);
    if (lead->client &&
        ask_own_broker(lead, OP_BROKER_STATUS, &(BrokerStatus){0}, report, FIRST_STATUS_TIMEOUT, NULL))
        return true;
    if (lead->client && !has_no_broker(lead) &&
        ask_own_broker(lead, OP_BROKER_STATUS, &(BrokerStatus){0}, report, 0, &cause))
        return true;
    *report = (BrokerReport){.home = lead->home};
    return !cause || has_no_broker(lead) || fail_with(error, &cause);
}

/* Starting or stopping another machine's broker could leave it where nobody can reach it. */
static bool check_broker_is_local(const Lead *lead, GError **error)
{
    return !home_has_joined(lead->home) ||
           fail(error, ERROR_FORBIDDEN, "this home uses another machine's broker; do that on that machine");
}

static bool await_exit(const Process *broker, GError **error)
{
    int64_t deadline = clock_monotonic() + EXIT_TIMEOUT;
    for (Process now; process_read(broker->pid, &now) && !now.dead && now.started == broker->started;) {
        if (clock_monotonic() >= deadline)
            return fail(error, ERROR_TIMEOUT, "the broker, pid %d, agreed to stop but is still running",
                        broker->pid);
        g_usleep(POLL_INTERVAL_US);
    }
    return true;
}

bool lead_stop_broker(Lead *lead, BrokerReport *before, GError **error)
{
    if (!check_broker_is_local(lead, error) || !lead_find_broker(lead, before, error))
        return false;
    Process broker = {0};
    bool can_watch_process = before->running && process_read((pid_t)before->pid.value, &broker);
    if ((before->running && !ask_own_broker(lead, OP_BROKER_STOP, &(BrokerStop){0}, NULL, 0, error)) ||
        (can_watch_process && !await_exit(&broker, error)))
        return false;
    broker_forget_crash(lead->home);
    return true;
}

static bool remembers_database(const Lead *lead, const char *url)
{
    g_autofree char *remembered = NULL;
    return g_file_get_contents(arena_printf(lead->arena, "%s/" HOME_DATABASE, lead->home), &remembered, NULL,
                               NULL) &&
           g_str_equal(remembered, url);
}

/* A broker takes a new database only as it starts. If it refuses the database, it starts again as it was. */
static bool start_with_database(Lead *lead, const BrokerSetup *setup, bool *was_running, GError **error)
{
    if (g_ascii_strcasecmp(setup->database, "none") == 0)
        return fail(error, ERROR_INVALID,
                    "to leave a database, run `lead broker backup FILE`, stop all its brokers, "
                    "and run `lead broker restore FILE`");
    BrokerReport before = {0};
    if (!remembers_database(lead, setup->database) && !lead_stop_broker(lead, &before, error))
        return false;
    *was_running = broker_is_running(lead->home);
    /* The broker's key may change. */
    g_clear_pointer(&lead->client, client_free);
    if (broker_ensure_with(lead->home, setup, error))
        return remembers_database(lead, setup->database) ||
               fail(error, ERROR_CONFLICT, "another command has just started the broker; try again");
    if (before.running)
        broker_ensure(lead->home, NULL);
    return false;
}

bool lead_start_broker(Lead *lead, const BrokerSetup *setup, BrokerReport *report, GError **error)
{
    bool changes_listener = setup->listen.address || setup->listen.advertise;
    if ((changes_listener || setup->database) && !check_broker_is_local(lead, error))
        return false;
    if (setup->database && !*setup->database)
        return fail(error, ERROR_INVALID, "--database needs a URL, like postgresql://USER@HOST:5432/NAME");
    bool was_running = true;
    if (setup->database && !start_with_database(lead, setup, &was_running, error))
        return false;
    return changes_listener && was_running
               ? ask_own_broker(lead, OP_BROKER_LISTEN, &setup->listen, report, 0, error)
               : ask_own_broker(lead, OP_BROKER_STATUS, &(BrokerStatus){0}, report, 0, error);
}

static bool find_address(Lead *lead, Guest kind, const char *given, Credentials *broker, GError **error)
{
    BrokerReport report;
    if (given && !(given = arena_take(lead->arena, endpoint_parse(given, false, error)))) {
        g_prefix_error(error, "--address: ");
        return false;
    }
    if (!ask_broker_status(lead, &(BrokerStatus){0}, &report, error))
        return false;
    if (!report.address && (kind != GUEST_WORKER || given))
        return fail(
            error, ERROR_CONFLICT,
            "the broker does not listen for other machines; `lead broker start --listen tcp://0.0.0.0:7411` "
            "makes it");
    /* A lead that has joined knows an address that works from outside. */
    *broker = *client_credentials(lead->client);
    /* Programs of an earlier release know only one address, so that should be the active broker's. */
    if (broker->brokers.len)
        report.address = broker->brokers.items[0];
    if (text_list_has(broker->brokers, broker->address ? broker->address : ""))
        broker->address = NULL;
    broker->address = given ? given : broker->address ? broker->address : report.address;
    if (broker->address)
        broker->home = NULL;
    return true;
}

bool lead_issue_token(Lead *lead, Guest kind, const char *address, IssuedInvitation *issued, GError **error)
{
    KeyPair keys = keypair_generate();
    Token token = {.kind = kind};
    if (!find_address(lead, kind, address, &token.credentials, error))
        return false;
    token.credentials.secret = keys.secret;
    issued->invitation.key = arena_text(lead->arena, keys.public);
    issued->token = arena_take(lead->arena, token_format(&token));
    issued->command = arena_printf(lead->arena, "%s %s", token_command(kind), issued->token);
    return true;
}

bool lead_invite(Lead *lead, Invite request, const char *address, IssuedInvitation *issued, GError **error)
{
    if (!lead_issue_token(lead, request.kind, address, issued, error))
        return false;
    request.key = issued->invitation.key;
    const Invitation *made = &issued->invitation;
    if (!ask_invite(lead, &request, &issued->invitation, error))
        return false;
    /* An older broker ignores the limits. Nobody has seen the token, so its invitation is harmless. */
    return (made->read_only == request.read_only && made->hosts.len == request.hosts.len) ||
           fail(error, ERROR_VERSION, "the broker is too old to limit a lead; upgrade it, and restart it");
}

static const char *membership_path(const Lead *lead)
{
    return arena_printf(lead->arena, "%s/" HOME_LEAD_MEMBERSHIP, lead->home);
}

/* After a join, this home's own live teams would be out of reach. */
static bool check_own_broker_is_idle(Lead *lead, GError **error)
{
    BrokerReport report = {0};
    if (home_has_joined(lead->home))
        return true;
    return lead_find_broker(lead, &report, error) &&
           (!(report.live_teams || report.address) ||
            fail(error, ERROR_CONFLICT,
                 "this home's own broker has live teams, or listens for other machines; use "
                 "another SQUADBUS_HOME, or stop those and `lead broker stop` first"));
}

/* A token that this home has joined with can be used for `lead join` again, as long as its key is valid. */
static bool join_unless_joined(Lead *lead, const Token *token, Membership *membership, GError **error)
{
    bool joined = membership_load(membership_path(lead), membership, lead->arena, NULL);
    if (joined && g_strcmp0(membership->credentials.broker_key, token->credentials.broker_key) != 0)
        return fail(
            error, ERROR_CONFLICT,
            "this home has joined another broker, at %s; `lead leave` it, or use another SQUADBUS_HOME",
            membership->credentials.address);
    if (joined && membership_is_from(membership, token))
        return ask_broker_status(lead, &(BrokerStatus){0}, &(BrokerReport){0}, error);
    return membership_join(token, (Join){0}, membership_path(lead), membership, lead->arena, error);
}

bool lead_join(Lead *lead, const char *given, Membership *membership, GError **error)
{
    Token token;
    return token_read(given, GUEST_LEAD, &token, lead->arena, error) && home_prepare(lead->home, error) &&
           check_own_broker_is_idle(lead, error) && join_unless_joined(lead, &token, membership, error);
}

bool lead_leave(Lead *lead, Membership *left, GError **error)
{
    *left = (Membership){0};
    if (!home_has_joined(lead->home))
        return fail(error, ERROR_NOT_FOUND, "this home has joined no broker");
    membership_load(membership_path(lead), left, lead->arena, NULL);
    return tree_remove(membership_path(lead), error);
}

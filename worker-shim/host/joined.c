/* Hosts that a user starts with a token: one for a machine, or one for a single member. */
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/local_host.h"
#include "client/membership.h"
#include "client/token.h"
#include "worker-shim/host/host.h"
#include "worker-shim/host/limits.h"

const Option HOST_OPTIONS[] = {
    {"join", "TOKEN",
     "From `lead host invite`, or a file that holds it; needed only once. Also " TOKEN_VARIABLE, 0},
    {"join-only", NULL, "Join and remember the limits, then exit; for a service that starts the host later",
     0},
    {"name", "NAME", "The host's name, with a fleet's token (this machine's name)", 0},
    {"ephemeral", NULL, "Have the broker forget this host when it is gone, as for a pod", 0},
    {"max-workers", "N", "Agents that run at once, not counting shell (4)", 0},
    {"allow-agent", "AGENT,...", "Run only these kinds of agent (all that are installed)", 0},
    {"allow-unsandboxed", NULL, "Let agents run with --sandbox none", 0},
    {"allow-network", "HOST,...", "Without `shell`: what a lead may name in --sandbox-network (nothing)", 0},
    {"allow-readable", "PATH",
     "Without `shell`: a folder within which a lead may name --sandbox-readable paths (none)", 0},
    {"allow-env", "NAME,...", "Without `shell`: the variables that a lead may name in --sandbox-env (none)",
     0},
    {"audit-only", NULL, "Run only the probes and checks that are installed here", 0},
    {"audit-node", NULL, "With --audit-only, in a container that shares its node's processes: probe the node",
     0},
    {"checks", "FOLDER", "Where the installed checks are (/etc/squadbus/checks)", 0},
    {"workdir", "FOLDER", "Where members get their folders (work, in SQUADBUS_HOME)", 0},
    {RESET_LIMITS, NULL,
     "Forget the limits of earlier starts: all the flags from --max-workers on are remembered", 0},
    {"local", "FOLDER", "For `lead`: be the local host of one team", 0},
    {"help", NULL, "Show this", 'h'},
    {0},
};

typedef struct {
    Arena *arena;
    const char *path;
    const Token *token; /* NULL if none was given */
    Join request;
    Membership membership;
} Enrolment;

/* Records the new token, so that a later start has its address and the token cannot undo a revocation. */
static void adopt_token(Enrolment *enrolment)
{
    g_autoptr(GError) error = NULL;
    log_line("this home has joined already, so the token was not used");
    if (!membership_adopt(enrolment->token, enrolment->path, &enrolment->membership, enrolment->arena,
                          &error))
        log_line("%s", error->message);
}

static void on_ready(void *data)
{
    Enrolment *enrolment = data;
    const Membership *membership = &enrolment->membership;
    const Credentials *broker = &membership->credentials;
    if (enrolment->token && !membership_is_from(membership, enrolment->token))
        adopt_token(enrolment);
    log_line("online as %s, with the broker at %s", membership->name,
             broker->address ? broker->address : broker->home);
}

/* The token's variable is unset, so that no worker inherits it. */
static bool take_token(const char *token_text, Guest kind, const Token **token, Arena *arena, GError **error)
{
    token_text = arena_text(arena, token_text ? token_text : g_getenv(TOKEN_VARIABLE));
    g_unsetenv(TOKEN_VARIABLE);
    Token *parsed = text_is_empty(token_text) ? NULL : ARENA_NEW(arena, Token);
    *token = parsed;
    return !parsed || token_read(token_text, kind, parsed, arena, error);
}

static bool join_broker(Enrolment *enrolment, GError **error)
{
    if (membership_join(enrolment->token, enrolment->request, enrolment->path, &enrolment->membership,
                        enrolment->arena, error))
        return true;
    g_prefix_error(error, "cannot join: ");
    return false;
}

static bool load_or_create_membership(Enrolment *enrolment, GError **error)
{
    const Token *token = enrolment->token;
    Credentials *saved_credentials = &enrolment->membership.credentials;
    if (access(enrolment->path, F_OK) != 0)
        return token ? join_broker(enrolment, error)
                     : fail(error, ERROR_INVALID,
                            "this machine has joined no broker; `lead host invite NAME` prints the command "
                            "that does");
    if (!membership_load(enrolment->path, &enrolment->membership, enrolment->arena, error))
        return false;
    if (token && !g_str_equal(token->credentials.broker_key, saved_credentials->broker_key))
        return fail(
            error, ERROR_CONFLICT,
            "this home has joined another broker; use another SQUADBUS_HOME, or remove %s to leave that one",
            enrolment->path);
    /* A newer token is how a host is told that its broker has moved. */
    if (token && !membership_is_from(&enrolment->membership, token)) {
        saved_credentials->address = token->credentials.address;
        saved_credentials->brokers = token->credentials.brokers;
    }
    return true;
}

/* A host that the lead has revoked does not let itself back in with its fleet's token. */
static bool may_rejoin(const Enrolment *enrolment, const GError *refusal)
{
    return error_code(refusal) == ERROR_REVOKED && enrolment->token &&
           (!membership_is_from(&enrolment->membership, enrolment->token) ||
            g_str_equal(refusal->message, FORGOTTEN_HOST_MESSAGE));
}

static bool run_and_rejoin(Enrolment *enrolment, HostSetup *setup, GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        setup->client.credentials = enrolment->membership.credentials;
        if (host_run(setup, &cause))
            return true;
        const char *reason = g_str_equal(cause->message, FORGOTTEN_HOST_MESSAGE)
                                 ? "the broker has forgotten this host, which was --ephemeral"
                                 : cause->message;
        if (!may_rejoin(enrolment, cause))
            return fail(error, error_code(cause), "%s%s", reason,
                        error_code(cause) == ERROR_REVOKED ? "; joining again needs a new token" : "");
        log_line("%s; joining again", reason);
        if (!join_broker(enrolment, error))
            return false;
    }
}

bool host_run_joined(const Arguments *arguments, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *home = arena_take(arena, home_path()), *name = option_text(arguments, "name");
    Enrolment enrolment = {
        .arena = arena,
        .path = arena_printf(arena, "%s/" HOME_HOST_MEMBERSHIP, home),
        .request = {.name = name ? name : arena_take(arena, machine_name()),
                    .ephemeral = option_is_set(arguments, "ephemeral")},
    };
    HostPolicy policy;
    HostLimits limits;
    HostSetup setup = {arena_printf(arena, "%s/" HOME_JOINED_HOST, home),
                       .client.memory = home,
                       .policy = &policy,
                       .ready = on_ready,
                       .data = &enrolment,
                       .only_joins = option_is_set(arguments, "join-only")};
    const char *limits_path = arena_printf(arena, "%s/" HOME_HOST_LIMITS, home);
    if (!take_token(option_text(arguments, "join"), GUEST_HOST, &enrolment.token, arena, error) ||
        !limits_read(arguments, limits_path, &limits, arena, error) || !home_prepare(home, error) ||
        !host_policy_build(&limits, home, &policy, arena, error) || !folder_make(setup.folder, error))
        return false;
    setup.capacity = limits.max_workers;
    g_auto(Descriptor) lock = file_lock(arena_printf(arena, "%s/" HOST_LOCK_FILE, setup.folder), NULL);
    if (lock < 0)
        return fail(error, ERROR_CONFLICT,
                    "a host is running for %s already; another needs its own SQUADBUS_HOME", home);
    return limits_save(&limits, limits_path, arena, error) && load_or_create_membership(&enrolment, error) &&
           run_and_rejoin(&enrolment, &setup, error);
}

bool host_run_manual(const char *token, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) cause = NULL;
    const char *home = arena_take(arena, home_path());
    Enrolment enrolment = {.arena = arena, .request.name = arena_take(arena, machine_name())};
    HostPolicy policy;
    /*
     * The folder is in squadbus's home, which sandboxes hide, so that no other agent finds the worker's
     * socket.
     */
    char *folder = arena_printf(arena, "%s/manual-XXXXXX", home);
    if (!take_token(token, GUEST_WORKER, &enrolment.token, arena, error))
        return false;
    if (!enrolment.token)
        return fail(error, ERROR_INVALID,
                    "a token is needed; `lead spawn NAME --manual` prints the whole command");
    HostLimits no_limits = {.allow_unsandboxed = true, .workdir = arena_take(arena, g_get_current_dir())};
    if (!home_prepare(home, error) || !host_policy_build(&no_limits, home, &policy, arena, error) ||
        !join_broker(&enrolment, error))
        return false;
    policy.shared = true;
    if (!g_mkdtemp(folder))
        return fail_errno(error, ERROR_STORAGE, "cannot create a folder in %s", home);
    HostSetup setup = {folder,
                       {.credentials = enrolment.membership.credentials},
                       &policy,
                       .ready = on_ready,
                       .data = &enrolment};
    bool done = host_run(&setup, &cause) || g_str_equal(cause->message, WORK_OVER_MESSAGE);
    tree_remove(folder, NULL);
    if (!done)
        return fail(error, error_code(cause) == ERROR_REVOKED ? ERROR_FAILED : error_code(cause), "%s",
                    cause->message);
    log_line("%s has stopped", enrolment.membership.name);
    return true;
}

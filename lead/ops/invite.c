#include "lead/ops/invite.h"

#include "base/endpoint.h"
#include "client/token.h"

static bool find_address(Invocation *lead, Guest kind, const char *given, Credentials *broker, GError **error)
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
    broker->address = given ? given : broker->address ? broker->address : report.address;
    if (broker->address)
        broker->home = NULL;
    return true;
}

bool enlist(Invocation *lead, Guest kind, const char *address, IssuedInvitation *issued, GError **error)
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

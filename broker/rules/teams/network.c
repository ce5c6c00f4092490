/*
 * These rules record the network hosts that a team's sandboxes refused, and those that the lead has allowed
 * since the team began.
 */
#include "schemas/network.h"

#include "base/text_list.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/member.h"
#include "schemas/protocol.h"

/* A refused host is recorded without a port if the port was HTTP's or HTTPS's. */
static bool grant_covers(Context *ctx, const char *grant, const char *refused)
{
    HostPort granted, destination;
    if (!host_port_parse(grant, true, &granted, ctx->arena) ||
        !host_port_parse(refused, false, &destination, ctx->arena))
        return false;
    destination.port = destination.port ? destination.port : HTTPS_PORT;
    return host_port_covers(granted, destination);
}

static bool add_grant(Context *ctx, const char *grant, GError **error)
{
    Team *team = ctx->team;
    if (g_str_equal(grant, NETWORK_OPEN))
        return fail(
            error, ERROR_INVALID,
            "a sandbox cannot be opened once it runs; allow '*' for all public hosts, or start a team "
            "with --sandbox-network open");
    if (!network_grant_check(grant, error))
        return false;
    if (!text_list_has(team->allowed, grant))
        *LIST_PUSH(ctx->arena, &team->allowed) = grant;
    TextList still_refused = {0};
    LIST_EACH (host, team->refused)
        if (!grant_covers(ctx, grant, *host))
            *LIST_PUSH(ctx->arena, &still_refused) = *host;
    team->refused = still_refused;
    return team->allowed.len <= LIMIT_ALLOWED_HOSTS ||
           fail(error, ERROR_LIMIT, "a team is limited to %d more hosts; use a wildcard",
                (int)LIMIT_ALLOWED_HOSTS);
}

HANDLER(network_allow, NetworkAllow, TeamView)
{
    LIST_EACH (grant, request->hosts)
        if (!add_grant(ctx, *grant, error))
            return false;
    team_touch(ctx);
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (!member_has_ended(member_get(ctx, id)))
            member_changed(ctx, member_get(ctx, id));
    *reply = team_view(ctx, ctx->team);
    return true;
}

HANDLER(network_refused, NetworkRefused, Nothing)
{
    Team *team = ctx->team;
    HostPort destination;
    /* The name is shown to the lead inside a command to run, so it must be exactly one host. */
    if (!host_port_parse(request->host, false, &destination, ctx->arena) ||
        g_str_equal(request->host, NETWORK_OPEN) ||
        !g_str_equal(request->host, host_port_text(destination, ctx->arena)))
        return fail(error, ERROR_INVALID, "that is not the name of one host");
    const char *host = request->host;
    if (team->refused.len >= LIMIT_REFUSED_HOSTS || text_list_has(team->refused, host) ||
        text_list_has(team->allowed, host))
        return true;
    *LIST_PUSH(ctx->arena, &team->refused) = host;
    team_touch(ctx);
    mail_notify_lead(
        ctx, arena_printf(ctx->arena, "The sandbox of %s refused %s. To allow it: lead allow %s --team %s",
                          ctx->self->spec.name, host,
                          network_grants_join((TextList){&host, 1, 1}, ctx->arena), team->spec.name));
    return true;
}

#include "lead/cli/invocation.h"

#include "client/identity.h"
#include "lead/core/host_restarter.h"

const char *invocation_word(const Invocation *lead, size_t index)
{
    return index < lead->arguments.words.len ? lead->arguments.words.items[index] : NULL;
}

static Client *connect_once(Invocation *lead, bool may_start, GError **error)
{
    if (lead->client)
        return lead->client;
    lead->client = lead_connect(lead->home, may_start, error);
    invocation_choose_team(lead, &lead->team);
    return lead->client;
}

Client *invocation_client(Invocation *lead, GError **error)
{
    return connect_once(lead, true, error);
}

Client *invocation_client_if_running(Invocation *lead, GError **error)
{
    return connect_once(lead, false, error);
}

void invocation_choose_team(Invocation *lead, const TeamChoice *choice)
{
    if (!choice->team_id || choice->team_id != lead->team.team_id)
        lead->host_key = NULL;
    lead->team = *choice;
    if (lead->client)
        client_choose_team(lead->client, choice);
}

void invocation_pin_team(Invocation *lead, int64_t id)
{
    invocation_choose_team(lead, &(TeamChoice){.team_id = id});
}

void invocation_tend_host(Invocation *lead, const TeamView *team)
{
    /* Interned, as the view may be in an arena that ends before the invocation does. */
    lead->host_key = team->team.members ? g_intern_string(team->host_key) : NULL;
}

bool invocation_team(Invocation *lead, TeamView *team, GError **error)
{
    if (!ask_team_get(lead, &(TeamGet){0}, team, error))
        return false;
    invocation_pin_team(lead, team->team.id);
    invocation_tend_host(lead, team);
    return true;
}

static void remark(G_GNUC_UNUSED void *data, const char *text)
{
    screen_note("%s", text);
}

bool invocation_call(Invocation *lead, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                     GError **error)
{
    Client *client = invocation_client(lead, error);
    G_GNUC_UNUSED g_autoptr(HostRestarter) restarter =
        OPS[op].waits && lead->host_key ? host_restarter_new(lead->home, lead->host_key, remark, NULL) : NULL;
    return client && client_call(client, op, request, reply, timeout, arena, error);
}

bool invocation_ask(Invocation *lead, Op op, const void *request, void *reply, int64_t timeout,
                    GError **error)
{
    return invocation_call(lead, op, request, reply, timeout, lead->arena, error);
}

const char *invocation_hint(const Invocation *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *team = option_text(&lead->arguments, "team");
    return arena_printf(lead->arena, "lead %s%s%s", words, team ? " --team " : "", team ? team : "");
}

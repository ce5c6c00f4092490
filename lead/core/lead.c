#include "lead/core/lead.h"

#include "base/text.h"
#include "client/identity.h"
#include "lead/core/helper_process.h"
#include "lead/core/host_restarter.h"

static Client *ensure_connected(Lead *lead, bool may_start, GError **error)
{
    if (lead->client)
        return lead->client;
    lead->client = lead_connect(lead->home, may_start, error);
    if (lead->client && may_start)
        tunnels_ensure(lead);
    lead_choose_team(lead, &lead->team);
    return lead->client;
}

Client *lead_client(Lead *lead, GError **error)
{
    return ensure_connected(lead, true, error);
}

Client *lead_client_if_running(Lead *lead, GError **error)
{
    return ensure_connected(lead, false, error);
}

void lead_choose_team(Lead *lead, const TeamChoice *choice)
{
    if (!choice->team_id || choice->team_id != lead->team.team_id)
        lead->host_key = NULL;
    lead->team = *choice;
    if (lead->client)
        client_choose_team(lead->client, choice);
}

void lead_pin_team(Lead *lead, int64_t id)
{
    lead_choose_team(lead, &(TeamChoice){.team_id = id});
}

void lead_watch_host(Lead *lead, const TeamView *team)
{
    /* The key is interned, because `team` may be in an arena that ends before the Lead does. */
    lead->host_key = team->team.members ? g_intern_string(team->host_key) : NULL;
}

bool lead_get_team(Lead *lead, TeamView *team, GError **error)
{
    if (!ask_team_get(lead, &(TeamGet){0}, team, error))
        return false;
    lead_pin_team(lead, team->team.id);
    lead_watch_host(lead, team);
    return true;
}

void lead_note(const Lead *lead, const char *format, ...)
{
    g_autofree char *text = FORMAT_VARARGS(format);
    if (lead->frontend.note)
        lead->frontend.note(lead->frontend.data, text);
}

void lead_notes(const Lead *lead, TextList notes)
{
    LIST_EACH (note, notes)
        lead_note(lead, "%s", *note);
}

bool lead_call(Lead *lead, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
               GError **error)
{
    Client *client = lead_client(lead, error);
    G_GNUC_UNUSED g_autoptr(HostRestarter) restarter =
        OPS[op].waits && lead->host_key ? host_restarter_new(lead, lead->host_key) : NULL;
    return client && client_call(client, op, request, reply, timeout, arena, error);
}

bool lead_ask(Lead *lead, Op op, const void *request, void *reply, int64_t timeout, GError **error)
{
    return lead_call(lead, op, request, reply, timeout, lead->arena, error);
}

const char *lead_hint(const Lead *lead, const char *format, ...)
{
    g_autofree char *words = FORMAT_VARARGS(format);
    const char *team = lead->typed_team;
    return arena_printf(lead->arena, "lead %s%s%s", words, team ? " --team " : "", team ? team : "");
}

Trust lead_trust(const Lead *lead)
{
    return (Trust){
        .repository = repository_find(lead->directory, lead->arena),
        .home = lead->home,
        .confirm = lead->frontend.confirm,
    };
}

Person person_begin(const Lead *lead)
{
    Person person = *lead;
    person.client = NULL;
    person.is_model = false;
    return person;
}

void person_end(Person *person)
{
    g_clear_pointer(&person->client, client_free);
}

Pager *lead_pager(Lead *lead, Op op, const void *request, GError **error)
{
    return lead_client(lead, error) ? pager_new(lead->client, op, request) : NULL;
}

bool lead_visit(Lead *lead, Op op, const void *request, Visit visit, void *data, GError **error)
{
    g_autoptr(Pager) pager = lead_pager(lead, op, request, error);
    if (!pager)
        return false;
    for (const void *item; (item = pager_next(pager));)
        if (!visit(data, item, error))
            return false;
    return pager_check(pager, error);
}

bool lead_collect(Lead *lead, Op op, const void *request, void *list, GError **error)
{
    Client *client = lead_client(lead, error);
    return client && pager_collect(client, op, request, list, lead->arena, error);
}

bool lead_visit_feed(Lead *lead, const FeedRead *from, Visit visit, void *data, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error))
        return false;
    g_autoptr(Pager) pager = pager_new(lead->client, OP_FEED_READ, from);
    for (const Feed *feed; (feed = pager_next_page(pager));)
        if (!visit(data, feed, error))
            return false;
    return pager_check(pager, error);
}

#include "lead/compose/roles/payers.h"

#include "client/broker_start.h"
#include "client/identity.h"
#include "client/payment.h"
#include "lead/core/host_selector.h"
#include "schemas/names.h"

typedef struct {
    Lead *lead;
    GHashTable *fleet; /* the joined hosts by name; NULL until one is needed */
} PayerSearch;

static const Host *joined_host(PayerSearch *search, const char *name)
{
    Lead *lead = search->lead;
    if (search->fleet)
        return g_hash_table_lookup(search->fleet, name);
    search->fleet = g_hash_table_new(g_str_hash, g_str_equal);
    FleetPage page;
    if ((home_has_joined(lead->home) || broker_is_running(lead->home)) &&
        ask_list_fleet(lead, &(ListFleet){0}, &page, NULL))
        LIST_EACH (host, page.hosts)
            if (host->state != HOST_REVOKED)
                g_hash_table_insert(search->fleet, (void *)host->name, host);
    return g_hash_table_lookup(search->fleet, name);
}

static Payer reported_payer(const Host *host, const char *agent)
{
    for (size_t i = 0; host && i < host->payers.len; i++)
        if (agent_is(host->payers.items[i].agent, agent))
            return host->payers.items[i];
    return (Payer){.agent = agent,
                   .by = PAYMENT_UNKNOWN,
                   .detail = "not reported; a host uses its own login or key, and gets none of yours"};
}

static Payer payer_on(PayerSearch *search, const char *host, const char *agent)
{
    Arena *arena = search->lead->arena;
    if (!agent_program(agent))
        return (Payer){host, agent, PAYMENT_UNKNOWN, "not known; that is up to the program"};
    Payer payer = name_equal(host, LOCAL_HOST) ? payment_describe(agent_find(agent), "your", arena)
                                               : reported_payer(joined_host(search, host), agent);
    payer.host = host;
    return payer;
}

static TextList resolve_member_hosts(Lead *lead, const MemberSpec *member)
{
    HostFinder finder = host_finder(lead, true);
    TextList hosts = {0};
    return hosts_resolve(&finder, member->hosts, &hosts, lead->arena, NULL) ? hosts : member->hosts;
}

PayerList payers_find(Lead *lead, MemberSpecList members)
{
    g_autoptr(GHashTable) seen_selectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) seen_pairs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PayerSearch search = {.lead = lead};
    PayerList payers = {0};
    MemberSpecList with_fallbacks = {0};
    LIST_EACH (member, members) {
        *LIST_PUSH(lead->arena, &with_fallbacks) = *member;
        LIST_EACH (next, member->fallback)
            *LIST_PUSH(lead->arena, &with_fallbacks) = member_on_fallback(member, next);
    }
    LIST_EACH (member, with_fallbacks) {
        if (!member->agent || agent_is_shell(member->agent))
            continue;
        GString *selector = g_string_new(member->agent);
        LIST_EACH (term, member->hosts)
            g_string_append_printf(selector, ",%s", *term);
        if (!g_hash_table_add(seen_selectors, g_string_free(selector, FALSE)))
            continue;
        TextList hosts = resolve_member_hosts(lead, member);
        LIST_EACH (host, hosts)
            if (g_hash_table_add(seen_pairs, g_strdup_printf("%s %s", member->agent, *host)))
                *LIST_PUSH(lead->arena, &payers) = payer_on(&search, *host, member->agent);
    }
    g_clear_pointer(&search.fleet, g_hash_table_destroy);
    return payers;
}

#include "worker-shim/worker/network.h"

#include "client/step.h"
#include "worker-shim/agents/persistent.h"
#include "worker-shim/proxy/proxy.h"
#include "worker-shim/proxy/refusals.h"
#include "worker-shim/sandbox/network.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/terminals.h"

#define AGENT_PROXY "agent-proxy.sock"
#define CHECKS_PROXY "checks-proxy.sock"

struct Network {
    Shim *shim;
    Proxy *agent_proxy, *checks_proxy;
    Arena *arena;
    TextList grants;
    TextList reported;      /* the grants reported as missing since the grants last changed */
    int64_t refusals;       /* how many connections of checks were refused */
    GQueue recent_refusals; /* the grants that would have allowed the latest of those connections, newest
                               first */
};

/*
 * A joined host ignores the team's vars here, because the lead could use them to add hosts to the allowlist.
 */
static bool build_allowlist(const Shim *shim, MemberSpec *member, Allowlist *allowlist, Arena *arena,
                            GError **error)
{
    g_auto(GStrv) environment =
        environment_with(g_get_environ(), shim->host_policy ? (PairList){0} : shim->charter.vars);
    Confinement confinement = shim_check_confinement(shim);
    if (member)
        shim_drop_lead_settings(shim, member, &confinement);
    return allowlist_build(member, &confinement, environment, allowlist, arena, error);
}

static bool allowlist_for_agent(void *data, Allowlist *allowlist, Arena *arena, GError **error)
{
    const Shim *shim = ((Network *)data)->shim;
    MemberSpec member = shim_member(shim)->spec;
    member.model = assignment_model(shim->assignment);
    return build_allowlist(shim, &member, allowlist, arena, error);
}

static bool allowlist_for_checks(void *data, Allowlist *allowlist, Arena *arena, GError **error)
{
    return build_allowlist(((Network *)data)->shim, NULL, allowlist, arena, error);
}

static bool report_refusal(Network *network, const char *grant)
{
    if (!refusals_add(&network->reported, grant, network->arena))
        return false;
    g_autofree char *note = g_strdup_printf("The sandbox refused %s.", grant);
    transcript_note(network->shim->transcript, note);
    client_send_retrying(network->shim->client, OP_NETWORK_REFUSED, &(NetworkRefused){grant}, NULL, NULL);
    return true;
}

/* Many tools show only the status of a failed CONNECT, so the agent's next prompt explains the refusal too.
 */
static void on_agent_refused(void *data, const char *grant)
{
    Network *network = data;
    Conversation *conversation = &network->shim->conversation;
    if (!report_refusal(network, grant))
        return;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *earlier_refusals = conversation->refusal;
    conversation->refusal =
        g_strconcat(earlier_refusals ? earlier_refusals : "", earlier_refusals ? "\n" : "",
                    refusals_describe((TextList){&grant, 1, 1}, arena), NULL);
}

static Admission admit_agent(void *data, const char *host)
{
    const Shim *shim = ((Network *)data)->shim;
    Agent *agent = shim->agent ? shim->agent : terminals_agent(shim->terminals);
    return agent && shim->worker.is_persistent ? persistent_admit(agent, host) : ADMIT_NOW;
}

static void on_check_refused(void *data, const char *grant)
{
    Network *network = data;
    report_refusal(network, grant);
    network->refusals++;
    g_queue_push_head(&network->recent_refusals, g_strdup(grant));
    if (network->recent_refusals.length > LIMIT_REFUSED_HOSTS)
        g_free(g_queue_pop_tail(&network->recent_refusals));
}

static Proxy *open_proxy(const Shim *shim, const char *name, const ProxyOwner *owner, GError **error)
{
    g_autofree char *path = g_build_filename(shim->folder, name, NULL);
    return proxy_new(path, shim->children, owner, error);
}

Network *network_new(Shim *shim, GError **error)
{
    Network *network = g_new(Network, 1);
    *network = (Network){shim, .arena = arena_new()};
    if ((network->agent_proxy =
             open_proxy(shim, AGENT_PROXY,
                        &(ProxyOwner){allowlist_for_agent, on_agent_refused, network, admit_agent}, error)) &&
        (network->checks_proxy =
             open_proxy(shim, CHECKS_PROXY,
                        &(ProxyOwner){allowlist_for_checks, on_check_refused, network, NULL}, error)))
        return network;
    network_free(network);
    return NULL;
}

void network_free(Network *network)
{
    g_clear_pointer(&network->agent_proxy, proxy_free);
    g_clear_pointer(&network->checks_proxy, proxy_free);
    g_queue_clear_full(&network->recent_refusals, g_free);
    arena_free(network->arena);
    g_free(network);
}

/* Grants are never removed, so an unchanged count means that they are unchanged. */
void network_update(Network *network)
{
    const Shim *shim = network->shim;
    const TextList lists[] = {shim->charter.network, shim_member(shim)->spec.network,
                              shim->assignment->team->allowed};
    if (lists[0].len + lists[1].len + lists[2].len == network->grants.len)
        return;
    network->grants = network->reported = (TextList){0};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        LIST_EACH (grant, lists[i])
            *LIST_PUSH(network->arena, &network->grants) = arena_text(network->arena, *grant);
    proxy_refresh(network->agent_proxy);
    proxy_refresh(network->checks_proxy);
}

void network_confine(const Network *network, bool is_for_checks, Confinement *confinement)
{
    confinement->network = network->grants;
    if (network_is_closed(confinement))
        confinement->proxy = proxy_path(is_for_checks ? network->checks_proxy : network->agent_proxy);
}

int64_t network_refusal_count(const Network *network)
{
    return network->refusals;
}

char *network_explain(Network *network, int64_t refusals_at_start, const char *output)
{
    g_autoptr(Arena) arena = arena_new();
    TextList refused = {0}, loopback_grants = {0};
    for (guint i = (guint)MIN(network->refusals - refusals_at_start, network->recent_refusals.length); i > 0;
         i--)
        refusals_add(&refused, g_queue_peek_nth(&network->recent_refusals, i - 1), arena);
    if (shim_check_confinement(network->shim).proxy)
        loopback_grants = refusals_of_loopback(output, arena);
    LIST_EACH (grant, loopback_grants)
        if (!text_list_has(network->grants, *grant) && refusals_add(&refused, *grant, arena))
            report_refusal(network, *grant);
    return g_strjoin("\n", output, refused.len ? refusals_describe(refused, arena) : NULL, NULL);
}

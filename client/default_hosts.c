#include "client/default_hosts.h"

#include "base/text.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/builtin.h"
#include "client/service_settings.h"
#include "schemas/network.h"
#include "schemas/protocol.h"

#define SERVICES_FILE "network/hosts.yaml"
#define URL_PATTERN "\\b(https?|wss?)://(?:[^/\\s\"']*@)?([^/?#\\s\"'<>,|]+)"

typedef struct {
    const MemberSpec *member;
    SettingsPlaces places;
    TextList signs; /* providers and switches that the settings name */
    Arena *scratch, *arena;
} HostSearch;

static bool member_runs_agent(const AgentDescriptor *agent, const MemberSpec *member, Arena *arena)
{
    if (agent_program(member->agent) || !agent->command.len)
        return agent_is(agent->name, member->agent);
    /* A `command` or `acp` agent that names a CLI, as in `sh -c 'claude -p'`, needs what that CLI does. */
    g_autofree char *program = g_regex_escape_string(agent->name, -1);
    const char *as_word = arena_printf(arena, "(^|[\\s/;&|(])%s($|[\\s@-])", program);
    LIST_EACH (word, member->argv)
        if (g_regex_match_simple(as_word, *word, 0, 0))
            return true;
    return false;
}

static Service service_of(const AgentDescriptor *agent)
{
    return (Service){agent->title, .hosts = agent->hosts, .unneeded = agent->unneeded_hosts,
                     .variables = agent->url_variables, .files = agent->url_files};
}

static bool is_sign_present(const HostSearch *search, const char *sign)
{
    return text_list_has(search->signs, sign) ||
           text_is_on(g_environ_getenv(search->places.environment, sign));
}

static bool is_service_in_use(const HostSearch *search, const Service *service)
{
    LIST_EACH (sign, service->signs)
        if (is_sign_present(search, *sign))
            return true;
    return false;
}

/* `agents` are those that the member runs. */
static bool needs_service(const HostSearch *search, AgentDescriptorList agents, const Service *service)
{
    bool may_choose_provider = search->member && agent_is(search->member->agent, AGENT_COMMAND);
    LIST_EACH (agent, agents) {
        if (text_list_has(agent->providers, service->name))
            return true;
        LIST_EACH (glob, agent->other_providers)
            may_choose_provider |= g_pattern_match_simple(*glob, service->name);
    }
    return !service->signs.len || (may_choose_provider && is_service_in_use(search, service));
}

/* A model's name begins with its provider's, as in anthropic/claude-sonnet-4-5. */
static void add_sign(HostSearch *search, const char *value)
{
    *LIST_PUSH(search->scratch, &search->signs) = arena_copy(search->scratch, value, strcspn(value, "/"));
}

static void add_urls(const HostSearch *search, const char *value, TextList *hosts)
{
    g_autoptr(GRegex) url = g_regex_new(URL_PATTERN, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(url, value, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *scheme = g_match_info_fetch(match, 1), *authority = g_match_info_fetch(match, 2);
        HostPort endpoint;
        if (!host_port_parse(authority, false, &endpoint, search->scratch))
            continue;
        if (!endpoint.port)
            endpoint.port = g_ascii_tolower(scheme[strlen(scheme) - 1]) == 's' ? HTTPS_PORT : HTTP_PORT;
        const char *text = host_port_text(endpoint, search->arena);
        if (!text_list_has(*hosts, text))
            *LIST_PUSH(search->arena, hosts) = text;
    }
}

/* A server that listens on every address, as with OLLAMA_HOST=0.0.0.0, is on loopback too. */
static const char *url_of_host(const char *host, int64_t default_port, Arena *arena)
{
    HostPort endpoint;
    if (!host_port_parse(host, false, &endpoint, arena))
        return "";
    endpoint.host = g_str_equal(endpoint.host, "0.0.0.0") ? LOCALHOST : endpoint.host;
    endpoint.port = endpoint.port ? endpoint.port : (int)default_port;
    return arena_printf(arena, "http://%s", host_port_text(endpoint, arena));
}

static TextList configured_hosts(HostSearch *search, const Service *service)
{
    TextList hosts = {0}, values = service_settings_read(service, &search->places, search->scratch).values;
    LIST_EACH (value, values) {
        if (strstr(*value, "://"))
            add_urls(search, *value, &hosts);
        else if (service->port)
            add_urls(search, url_of_host(*value, service->port, search->scratch), &hosts);
        else
            add_sign(search, *value);
    }
    return hosts;
}

static TextList copy_texts(TextList texts, Arena *arena)
{
    TextList copy = {0};
    LIST_EACH (text, texts)
        *LIST_PUSH(arena, &copy) = arena_text(arena, *text);
    return copy;
}

static void add_group(HostSearch *search, Service service, HostGroupList *groups)
{
    Arena *arena = search->arena;
    *LIST_PUSH(arena, groups) =
        (HostGroup){arena_text(arena, service.name), copy_texts(service.hosts, arena),
                    configured_hosts(search, &service), copy_texts(service.unneeded, arena)};
}

bool default_hosts(const MemberSpec *member, const Confinement *confinement, char **environment,
                   HostGroupList *groups, Arena *arena, GError **error)
{
    /* Settings may be large and hold credentials, so only the hosts are copied out of the scratch arena. */
    g_autoptr(Arena) scratch = arena_new();
    HostSearch search = {member, {confinement, environment}, .scratch = scratch, .arena = arena};
    Services known = {0};
    *groups = (HostGroupList){0};
    if (!builtin_decode(&SERVICES_TYPE, SERVICES_FILE, &known, scratch, error))
        return false;
    if (member && member->model)
        add_sign(&search, member->model);
    AgentDescriptorList all = member && !agent_is_shell(member->agent) ? agents_all()
                                                                       : (AgentDescriptorList){0},
                        member_agents = {0};
    LIST_EACH (agent, all)
        if (member_runs_agent(agent, member, scratch))
            *LIST_PUSH(scratch, &member_agents) = *agent;
    LIST_EACH (agent, member_agents)
        if (agent->command.len)
            add_group(&search, service_of(agent), groups);
    LIST_EACH (service, known.services)
        if (needs_service(&search, member_agents, service))
            add_group(&search, *service, groups);
    return true;
}

static bool needs_secrets(const HostSearch *search, const AgentSecrets *secrets)
{
    const char *model = search->member->model, *slash = model ? strchr(model, '/') : NULL;
    g_autofree char *provider = slash ? g_strndup(model, (size_t)(slash - model)) : NULL;
    return (!secrets->if_set || is_sign_present(search, secrets->if_set)) &&
           (!secrets->provider || !provider || g_str_equal(secrets->provider, provider));
}

AgentNeeds agent_needs(const MemberSpec *member, const Confinement *confinement, Arena *arena)
{
    const AgentDescriptor *agent = agent_program(member->agent) ? agent_find(member->agent)
                                   : member->argv.len           ? agent_find_by_program(member->argv.items[0])
                                                                : NULL;
    if (!agent)
        return (AgentNeeds){.config = ""};
    g_autoptr(Arena) scratch = arena_new();
    g_auto(GStrv) environment = g_get_environ();
    HostSearch search = {member, {confinement, environment}, .scratch = scratch, .arena = arena};
    Service service = service_of(agent);
    ServiceSettings settings = service_settings_read(&service, &search.places, scratch);
    search.signs = settings.values;
    LIST_EACH (secrets, agent->secrets)
        if (needs_secrets(&search, secrets))
            settings.variables = text_list_concat(scratch, settings.variables, secrets->variables);
    g_autoptr(GString) config = g_string_new(NULL);
    LIST_EACH (text, settings.servers)
        g_string_append_printf(config, "%s\n", *text);
    return (AgentNeeds){copy_texts(settings.variables, arena),
                        arena_take(arena, g_utf8_make_valid(config->str, -1))};
}

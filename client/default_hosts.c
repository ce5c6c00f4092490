#include "client/default_hosts.h"

#include "base/text.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "client/host_settings.h"
#include "schemas/network.h"
#include "schemas/protocol.h"

#define SERVICES_FILE "network/hosts.yaml"
#define URL "\\b(https?|wss?)://(?:[^/\\s\"']*@)?([^/?#\\s\"'<>,|]+)"

typedef struct {
    const MemberSpec *member;
    SettingsPlaces places;
    TextList signs; /* found in settings */
    Arena *scratch, *arena;
} Survey;

/* A `command` or `acp` agent that names a CLI, as in `sh -c 'claude -p'`, needs what that CLI does. */
static bool runs_one_of(const Survey *survey, TextList agents)
{
    const MemberSpec *member = survey->member;
    LIST_EACH (agent, agents) {
        if (agent_program(member->agent) && g_str_equal(*agent, agent_program(member->agent)))
            return true;
        const char *as_word = arena_printf(survey->scratch, "(^|[\\s/;&|(])%s($|[\\s@-])", *agent);
        LIST_EACH (word, member->argv)
            if (!agent_program(member->agent) && g_regex_match_simple(as_word, *word, 0, 0))
                return true;
    }
    return false;
}

static bool shows_a_sign(const Survey *survey, const Service *service)
{
    LIST_EACH (sign, service->signs) {
        const char *value = g_environ_getenv(survey->places.environment, *sign);
        if (text_list_has(survey->signs, *sign) || (!text_is_empty(value) && !g_str_equal(value, "0")))
            return true;
    }
    return false;
}

static bool applies(const Survey *survey, const Service *service)
{
    if (!service->agents.len && !service->signs.len)
        return true;
    if (!survey->member || survey->member->agent == AGENT_SHELL)
        return false;
    AgentKind agent = survey->member->agent;
    bool may_choose = !agent_program(agent) || agent == AGENT_OPENCODE || runs_one_of(survey, service->also);
    return runs_one_of(survey, service->agents) || (may_choose && shows_a_sign(survey, service));
}

/* A model's name begins with its provider's, as in anthropic/claude-sonnet-4-5. */
static void add_sign(Survey *survey, const char *value)
{
    *LIST_PUSH(survey->scratch, &survey->signs) = arena_copy(survey->scratch, value, strcspn(value, "/"));
}

static void add_urls(const Survey *survey, const char *value, TextList *hosts)
{
    g_autoptr(GRegex) url = g_regex_new(URL, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(url, value, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *scheme = g_match_info_fetch(match, 1), *authority = g_match_info_fetch(match, 2);
        HostPort place;
        if (!host_port_parse(authority, false, &place, survey->scratch))
            continue;
        if (!place.port)
            place.port = g_ascii_tolower(scheme[strlen(scheme) - 1]) == 's' ? HTTPS_PORT : HTTP_PORT;
        const char *text = host_port_text(place, survey->arena);
        if (!text_list_has(*hosts, text))
            *LIST_PUSH(survey->arena, hosts) = text;
    }
}

static TextList configured_hosts(Survey *survey, const Service *service)
{
    TextList hosts = {0}, values = host_settings_read(service, &survey->places, survey->scratch);
    LIST_EACH (value, values) {
        if (strstr(*value, "://"))
            add_urls(survey, *value, &hosts);
        else
            add_sign(survey, *value);
    }
    return hosts;
}

static TextList copy_of(TextList texts, Arena *arena)
{
    TextList copy = {0};
    LIST_EACH (text, texts)
        *LIST_PUSH(arena, &copy) = arena_text(arena, *text);
    return copy;
}

bool default_hosts(const MemberSpec *member, const Confinement *confinement, char **environment,
                   HostGroupList *groups, Arena *arena, GError **error)
{
    /* Settings may be large and hold credentials, so nothing of them is kept but the hosts. */
    g_autoptr(Arena) scratch = arena_new();
    Survey survey = {member, {confinement, environment}, .scratch = scratch, .arena = arena};
    Services known = {0};
    *groups = (HostGroupList){0};
    if (!builtin_decode(&SERVICES_TYPE, SERVICES_FILE, &known, scratch, error))
        return false;
    if (member && member->model)
        add_sign(&survey, member->model);
    LIST_EACH (service, known.services)
        if (applies(&survey, service))
            *LIST_PUSH(arena, groups) =
                (HostGroup){arena_text(arena, service->name), copy_of(service->hosts, arena),
                            configured_hosts(&survey, service), copy_of(service->unneeded, arena)};
    return true;
}

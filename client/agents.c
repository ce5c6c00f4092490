#include "client/agents.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/yaml.h"
#include "schemas/names.h"

#define AGENTS_FOLDER "agents"
#define DESCRIPTOR_FILE_PATTERN "^([a-z0-9][a-z0-9_-]*)\\.ya?ml$"

typedef struct {
    AgentDescriptorList all;
    AgentDescriptor combined;
    Arena *arena;
} Catalog;

static AgentDescriptor *find_by_name(AgentDescriptorList agents, const char *name)
{
    LIST_EACH (agent, agents)
        if (agent_is(agent->name, name))
            return agent;
    return NULL;
}

static bool check_pattern(const char *pattern, GError **error)
{
    g_autoptr(GRegex) regex = pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, error) : NULL;
    return regex || !pattern;
}

static bool check_state_path(const char *path, bool may_nest, GError **error)
{
    if (path && (g_regex_match_simple("(^|/)\\.{0,2}(/|$)", path, G_REGEX_RAW, 0) || *path == '~'))
        return fail(error, ERROR_INVALID, "'%s' must be a path within the agent's folder", path);
    return !path || may_nest || !strchr(path, '/') ||
           fail(error, ERROR_INVALID,
                "'%s' must lie in `state.folder` itself; name the folder that holds it, with `state.below`",
                path);
}

static bool check_descriptor(const AgentDescriptor *agent, GError **error)
{
    LIST_EACH (tier, agent->tiers)
        if (!enum_parse(&TIER_TYPE, tier->name, &(int){0}, error))
            return false;
    LIST_EACH (sign, agent->login_signs)
        if (!check_pattern(sign->holding, error) || !check_pattern(sign->setting, error))
            return false;
    LIST_EACH (source, agent->url_files)
        if (!check_pattern(source->pattern, error))
            return false;
    LIST_EACH (file, agent->files)
        if (!name_check(file->name, error))
            return false;
    LIST_EACH (entry, agent->state_settings)
        if (!check_state_path(*entry, true, error))
            return false;
    if (!check_pattern(agent->notices, error) || !check_pattern(agent->retries, error) ||
        !check_pattern(agent->errors, error) || !check_state_path(agent->state_below, true, error) ||
        !check_state_path(agent->state_config, true, error) ||
        !check_state_path(agent->state_copied, false, error) ||
        !check_state_path(agent->login_file, false, error))
        return false;
    if (agent->competing_tools.len && !agent_can_disable_tools(agent))
        return fail(error, ERROR_INVALID, "`competing_tools` need a `disable_flag` or a `disable_rule`");
    if (!agent->command.len && !agent_is(agent->name, AGENT_ACP))
        return fail(error, ERROR_INVALID, "it needs a `command`, such as [my-agent, --acp]");
    if (!agent_converses(agent->name))
        return fail(error, ERROR_INVALID, "the name %s is taken; give the file another", agent->name);
    return !agent->state_folder == !agent->state_variable ||
           fail(error, ERROR_INVALID,
                "`state` needs both its `folder` and the `variable` that moves it, so that each worker can "
                "have its own");
}

/* A field that the file leaves out keeps its value from the earlier descriptor with the same name. */
static bool read_file(const char *path, AgentDescriptor *agent, Arena *arena, GError **error)
{
    AgentDescriptor decoded;
    Bytes text;
    if (!user_file_read(path, LIMIT_TEXT_BYTES, &text, arena, error) ||
        !yaml_decode(&AGENT_DESCRIPTOR_TYPE, path, text, &decoded, arena, error))
        return false;
    decoded.name = agent->name;
    record_fill_absent(&AGENT_DESCRIPTOR_TYPE, &decoded, agent);
    if (!check_descriptor(&decoded, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    *agent = decoded;
    return true;
}

static void read_folder(Catalog *catalog, const char *folder)
{
    Arena *arena = catalog->arena;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autoptr(GRegex) file_name =
        g_regex_new(DESCRIPTOR_FILE_PATTERN, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autoptr(GError) error = NULL;
        if (!g_regex_match(file_name, entry, 0, NULL))
            continue;
        const char *name = arena_take(arena, g_ascii_strdown(entry, strrchr(entry, '.') - entry));
        AgentDescriptor *agent = find_by_name(catalog->all, name);
        if (!agent)
            *(agent = LIST_PUSH(arena, &catalog->all)) = (AgentDescriptor){.name = name};
        if (!read_file(arena_printf(arena, "%s/%s", folder, entry), agent, arena, &error))
            agent->error = arena_text(arena, error->message);
    }
}

static TextList paths_in_folders(TextList folders, const char *entry, Arena *arena)
{
    TextList places = {0};
    for (size_t i = 0; entry && i < folders.len; i++)
        *LIST_PUSH(arena, &places) = arena_printf(arena, "%s/%s", folders.items[i], entry);
    return places;
}

static void fill_derived_fields(AgentDescriptor *agent, Arena *arena)
{
    agent->title = agent->title ? agent->title : agent->name;
    agent->protocol = agent->protocol ? agent->protocol : SPEAKS_ACP;
    if (!agent->login_advice)
        agent->login_advice = "log in with the agent's own program, or check its API key and credit";
    agent->folders = (TextList){0};
    if (agent->state_folder) {
        char *relocated = g_build_filename(agent->state_variable, agent->state_below, NULL);
        text_list_add_all(arena, &agent->folders,
                          (const char *[]){agent->state_folder,
                                           arena_printf(arena, "$%s", arena_take(arena, relocated)), NULL});
    }
    agent->logins = paths_in_folders(agent->folders, agent->login_file, arena);
    agent->configs = paths_in_folders(agent->folders, agent->state_config, arena);
}

static void combine_text_lists(Catalog *catalog, const Field *field)
{
    TextList *all = field_at(field, &catalog->combined);
    LIST_EACH (agent, catalog->all)
        *all = text_list_union(*all, *(TextList *)field_at(field, agent), catalog->arena);
    /* A NULL follows the items without being counted, so that they also serve as a string vector. */
    *LIST_PUSH(catalog->arena, all) = NULL;
    all->len--;
}

/* An agent with no rank sorts last. */
static int compare_ranks(const void *one, const void *other)
{
    const AgentDescriptor *first = one, *second = other;
    if (first->rank == second->rank)
        return strcmp(first->name, second->name);
    return !second->rank || (first->rank && first->rank < second->rank) ? -1 : 1;
}

static const Catalog *catalog_get(void)
{
    static Catalog catalog;
    if (catalog.arena)
        return &catalog;
    catalog.arena = arena_new();
    g_autofree char *built_in = data_path(AGENTS_FOLDER);
    read_folder(&catalog, built_in);
    /*
     * Without the built-in descriptors, no login would be hidden and no project's settings would need trust.
     */
    if (!catalog.all.len) {
        fprintf(stderr, "%s holds no agents; install squadbus again\n", built_in);
        exit(EXIT_FAILURE);
    }
    read_folder(&catalog, settings_user_path(AGENTS_FOLDER, catalog.arena));
    qsort(catalog.all.items, catalog.all.len, sizeof *catalog.all.items, compare_ranks);
    LIST_EACH (agent, catalog.all)
        fill_derived_fields(agent, catalog.arena);
    for (size_t i = 0; i < AGENT_DESCRIPTOR_TYPE.count; i++)
        if (AGENT_DESCRIPTOR_TYPE.fields[i].list && field_is_text(&AGENT_DESCRIPTOR_TYPE.fields[i]))
            combine_text_lists(&catalog, &AGENT_DESCRIPTOR_TYPE.fields[i]);
    return &catalog;
}

AgentDescriptorList agents_all(void)
{
    return catalog_get()->all;
}

const AgentDescriptor *agents_combined(void)
{
    return &catalog_get()->combined;
}

const AgentDescriptor *agent_find(const char *name)
{
    return name && agent_converses(name) ? find_by_name(agents_all(), name) : NULL;
}

const AgentDescriptor *agent_find_by_program(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    AgentDescriptorList agents = agents_all();
    LIST_EACH (agent, agents)
        if (agent->command.len && g_str_equal(agent->name, name))
            return agent;
    return NULL;
}

bool agent_check(const char *name, GError **error)
{
    const AgentDescriptor *agent = agent_find(name);
    if (agent || !agent_converses(name))
        return !agent || !agent->error || fail(error, ERROR_INVALID, "%s", agent->error);
    g_autoptr(Arena) arena = arena_new();
    AgentDescriptorList agents = agents_all();
    TextList names = {0};
    LIST_EACH (known, agents)
        *LIST_PUSH(arena, &names) = known->name;
    return fail(error, ERROR_INVALID, "'%.80s' is not one of %s, command, shell; to add it, write %s/%s.yaml",
                name, text_list_join(arena, names), settings_user_path(AGENTS_FOLDER, arena), name);
}

const char *agent_program(const char *name)
{
    const AgentDescriptor *agent = agent_find(name);
    return agent && agent->command.len ? agent->command.items[0] : NULL;
}

const char *agent_install_advice(const AgentDescriptor *agent, Arena *arena)
{
    return agent->install ? arena_printf(arena, "; install it with `%s`", agent->install) : "; install it";
}

const char *agent_state_folder(const AgentDescriptor *agent, Arena *arena)
{
    const char *relocated = g_getenv(agent->state_variable);
    return text_is_empty(relocated)
               ? agent->state_folder
               : arena_take(arena, g_build_filename(relocated, agent->state_below, NULL));
}

bool tool_is_excluded(TextList globs, const char *tool)
{
    g_autofree char *name = g_ascii_strdown(tool, -1);
    LIST_EACH (glob, globs) {
        g_autofree char *pattern = g_ascii_strdown(*glob, -1);
        if (g_pattern_match_simple(pattern, name))
            return true;
    }
    return false;
}

TextList agent_disabled_tools(const AgentDescriptor *agent, TextList excluded, Arena *arena)
{
    TextList names = agent->competing_tools;
    LIST_EACH (tool, agent->tools)
        if (tool_is_excluded(excluded, tool->name) && !tool_is_excluded(agent->asks_about, tool->name))
            names = text_list_concat(arena, names, tool->value);
    return names;
}

bool agent_can_disable_tools(const AgentDescriptor *agent)
{
    return agent->disable_flag || agent->disable_rule || agent->opencode_config;
}

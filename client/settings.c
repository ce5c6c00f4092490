#include "client/settings.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/agents.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/yaml.h"
#include "schemas/grants.h"
#include "schemas/protocol.h"
#include "schemas/runtime.h"

#define SANDBOX_PREFIX "sandbox_"
#define CONFIG_FILE "config.yaml"
#define REPOSITORY_CONFIG REPOSITORY_FOLDER "/" CONFIG_FILE

enum {
    LAYER_USER,
    LAYER_REPOSITORY,
    LAYER_ENVIRONMENT,
    LAYER_FLAGS,
    LAYER_COUNT,
};

const char *settings_user_path(const char *name, Arena *arena)
{
    return arena_take(arena, g_build_filename(g_get_user_config_dir(), "squadbus", name, NULL));
}

static bool make_paths_absolute(TextList *paths, const char *directory, Arena *arena, GError **error)
{
    TextList given = *paths;
    *paths = (TextList){0};
    LIST_EACH (path, given) {
        bool is_relative = **path != '/' && !g_str_equal(*path, "~") && !g_str_has_prefix(*path, "~/");
        if (is_relative && (!directory || !**path))
            return fail(error, ERROR_INVALID, "'%s' must begin with / or ~/", *path);
        *LIST_PUSH(arena, paths) = user_path(*path, is_relative ? directory : "/", arena);
    }
    return true;
}

bool sandbox_list_read(const Field *field, void *record, const char *directory, Arena *arena, GError **error)
{
    if (!g_str_has_prefix(field->name, SANDBOX_PREFIX))
        return true;
    TextList *list = field_at(field, record);
    if (g_str_equal(field->name, "sandbox_readable") || g_str_equal(field->name, "sandbox_writable"))
        return make_paths_absolute(list, directory, arena, error);
    Grants single_list = {0};
    *list = user_list(*list, arena);
    *(TextList *)field_at(field_find(&GRANTS_TYPE, field->name, NULL), &single_list) = *list;
    return grants_check(single_list, error);
}

bool sandbox_lists_read(const RecordType *type, void *record, const char *directory, Arena *arena,
                        GError **error)
{
    for (const Field *field = type->fields; field < type->fields + type->count; field++) {
        if (!sandbox_list_read(field, record, directory, arena, error)) {
            g_prefix_error(error, "%s: ", field->name);
            return false;
        }
    }
    return true;
}

static bool read_file(const char *path, Bytes text, bool is_user_file, SettingsLayer *layer, Arena *arena,
                      GError **error)
{
    const Source *source = yaml_decode(&SETTINGS_TYPE, path, text, &layer->values, arena, error);
    if (!source)
        return false;
    for (const Field *field = SETTINGS_TYPE.fields; field < SETTINGS_TYPE.fields + SETTINGS_TYPE.count;
         field++) {
        void *at = field_at(field, &layer->values);
        if (source_line(source, at))
            *LIST_PUSH(arena, &layer->given) = field;
        if (!sandbox_list_read(field, &layer->values, NULL, arena, error)) {
            g_prefix_error(error, "sandbox.%s: ", field->name + strlen(SANDBOX_PREFIX));
            return source_prefix_error(source, at, NULL, error);
        }
    }
    if (is_user_file || !layer->values.repository.trust)
        return true;
    error_set(error, ERROR_INVALID, "a repository cannot trust itself; remove `trust`");
    return source_prefix_error(source, &layer->values.repository.trust, NULL, error);
}

static bool read_user_file(SettingsLayer *layer, Arena *arena, GError **error)
{
    const char *path = settings_user_path(CONFIG_FILE, arena);
    Bytes text;
    return !g_file_test(path, G_FILE_TEST_EXISTS) ||
           (user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error) &&
            read_file(path, text, true, layer, arena, error));
}

static bool read_repository_file(Trust *trust, SettingsLayer *layer, Arena *arena, GError **error)
{
    Bytes text;
    return !repository_has(trust->repository, REPOSITORY_CONFIG) ||
           (trust_require(trust, error) &&
            repository_read(trust->repository, REPOSITORY_CONFIG, &text, error) &&
            read_file(repository_path(trust->repository, REPOSITORY_CONFIG), text, false, layer, arena,
                      error));
}

static bool read_field_values(const Field *field, const char *origin, TextList texts, SettingsLayer *layer,
                              Arena *arena, GError **error)
{
    bool is_valid = true;
    LIST_EACH (text, texts)
        is_valid =
            is_valid && field_read(field, *text, field_slot(field, &layer->values, arena), arena, error);
    if (texts.len)
        *LIST_PUSH(arena, &layer->given) = field;
    if (is_valid && sandbox_list_read(field, &layer->values, layer->directory, arena, error))
        return true;
    g_prefix_error(error, "%s: ", origin);
    return false;
}

static bool read_variable(const Field *field, SettingsLayer *layer, Arena *arena, GError **error)
{
    g_autofree char *upper = g_ascii_strup(field->name, -1), *name = g_strconcat("SQUADBUS_", upper, NULL);
    const char *value = g_getenv(name);
    TextList texts = {0};
    if (text_is_empty(value))
        return true;
    if (!g_utf8_validate(value, -1, NULL))
        return fail(error, ERROR_INVALID, "%s is not UTF-8 text", name);
    if (field_at(field, &layer->values) != &layer->values.member.argv) {
        *LIST_PUSH(arena, &texts) = value;
    } else if (!user_words(value, &texts, arena, error)) {
        g_prefix_error(error, "%s: ", name);
        return false;
    }
    return read_field_values(field, name, texts, layer, arena, error);
}

static bool read_flag(const Field *field, const Arguments *arguments, SettingsLayer *layer, Arena *arena,
                      GError **error)
{
    if (field_at(field, &layer->values) == &layer->values.member.argv)
        return read_field_values(field, "after --", arguments->rest, layer, arena, error);
    g_autofree char *flag = g_strdelimit(g_strconcat("--", field->name, NULL), "_", '-');
    TextList texts = option_texts(arguments, flag + 2);
    if (!texts.len && option_is_set(arguments, flag + 2))
        *LIST_PUSH(arena, &texts) = "true";
    return read_field_values(field, flag, texts, layer, arena, error);
}

static const char *entry_key(const Field *field, const AnyList *list, size_t index)
{
    const Field *key = field->record->fields;
    const void *at = field_at(key, field_item(field, list, index));
    return key->kind == KIND_ENUM ? enum_name(key->choices, *(const int *)at) : *(const char *const *)at;
}

static void merge_keyed(const Field *field, const Settings *upper, Settings *settings, Arena *arena)
{
    AnyList lower_entries = field_list(field, settings), upper_entries = field_list(field, upper);
    g_autoptr(GHashTable) overridden_keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < upper_entries.len; i++)
        g_hash_table_add(overridden_keys, (void *)entry_key(field, &upper_entries, i));
    memset(field_at(field, settings), 0, sizeof lower_entries);
    for (size_t i = 0; i < lower_entries.len; i++)
        if (!g_hash_table_contains(overridden_keys, entry_key(field, &lower_entries, i)))
            memcpy(field_slot(field, settings, arena), field_item(field, &lower_entries, i),
                   field->record->size);
    for (size_t i = 0; i < upper_entries.len; i++)
        memcpy(field_slot(field, settings, arena), field_item(field, &upper_entries, i), field->record->size);
}

static void merge_layer(const SettingsLayer *layer, Settings *settings, Arena *arena)
{
    LIST_EACH (given, layer->given) {
        const Field *field = *given;
        const void *value = field_at(field, &layer->values);
        if (field->keyed)
            merge_keyed(field, &layer->values, settings, arena);
        else if (field->kind == KIND_DURATION)
            /* The broker reads 0 as its default, so a duration of 0 becomes 1 ms. */
            *(int64_t *)field_at(field, settings) = MAX(*(const int64_t *)value, 1);
        else
            memcpy(field_at(field, settings), value, field_size(field));
    }
}

static bool read_layers(Trust *trust, SettingsLayer *layers, Arena *arena, GError **error)
{
    for (const Field *field = SETTINGS_TYPE.fields; field < SETTINGS_TYPE.fields + SETTINGS_TYPE.count;
         field++)
        if (!read_variable(field, &layers[LAYER_ENVIRONMENT], arena, error))
            return false;
    if (!read_user_file(&layers[LAYER_USER], arena, error))
        return false;
    /* The repository's layer is still empty here, so only the user's own settings can grant trust. */
    Settings user_settings = {0};
    for (size_t i = 0; i < LAYER_COUNT; i++)
        merge_layer(&layers[i], &user_settings, arena);
    trust->granted |= user_settings.repository.trust;
    return read_repository_file(trust, &layers[LAYER_REPOSITORY], arena, error);
}

static void expand_force_haiku(SettingsLayer *layer, Arena *arena)
{
    if (!layer->values.models.force_haiku)
        return;
    layer->values.member.model = "haiku";
    *LIST_PUSH(arena, &layer->given) = field_find(&SETTINGS_TYPE, "model", NULL);
}

bool settings_read_flags(const Arguments *arguments, SettingsLayer *flags, Arena *arena, GError **error)
{
    *flags = (SettingsLayer){.directory = arena_take(arena, g_get_current_dir())};
    for (size_t i = 0; i < SETTINGS_TYPE.count; i++)
        if (!read_flag(&SETTINGS_TYPE.fields[i], arguments, flags, arena, error))
            return false;
    return true;
}

bool settings_load(const SettingsLayer *flags, Trust *trust, Preferences *preferences, Arena *arena,
                   GError **error)
{
    SettingsLayer layers[LAYER_COUNT] = {0};
    if (flags)
        layers[LAYER_FLAGS] = *flags;
    if (!read_layers(trust, layers, arena, error))
        return false;
    *preferences = (Preferences){0};
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        expand_force_haiku(&layers[i], arena);
        merge_layer(&layers[i], &preferences->all, arena);
    }
    merge_layer(&layers[LAYER_FLAGS], &preferences->flags, arena);
    return true;
}

void settings_apply_to_team(const TeamSettings *settings, TeamCreate *request, Arena *arena)
{
    TeamSpec *spec = &request->spec;
    spec->lease = spec->lease ? spec->lease : settings->lease;
    spec->stall = spec->stall ? spec->stall : settings->stall;
    spec->start_timeout = spec->start_timeout ? spec->start_timeout : settings->start_timeout;
    spec->drain = spec->drain ? spec->drain : settings->drain;
    spec->grace = spec->grace ? spec->grace : settings->grace;
    spec->max_workers = spec->max_workers ? spec->max_workers : settings->max_workers;
    spec->budget = spec->budget ? spec->budget : settings->budget;
    spec->prices = spec->prices.len ? spec->prices : settings->price;
    request->charter.notify = request->charter.notify ? request->charter.notify : settings->notify;
    LIST_EACH (hooks, settings->hook)
        LIST_EACH (command, hooks->value)
            *LIST_PUSH(arena, &request->charter.hooks) = (Hook){hooks->event, *command};
    LIST_EACH (gate, settings->gate)
        if (!text_is_empty(*gate))
            *LIST_PUSH(arena, &request->charter.gates) = *gate;
    if (!text_is_empty(settings->setup))
        request->charter.setup = settings->setup;
    if (settings->base)
        request->charter.base = settings->base;
    LIST_EACH (path, settings->sandbox_writable)
        *LIST_PUSH(arena, &request->charter.writable) = *path;
    GRANTS_ADD(&request->charter, settings->grants, arena);
}

MemberSettings member_settings_over(MemberSettings upper, const MemberSettings *lower)
{
    record_fill_absent(&MEMBER_SETTINGS_TYPE, &upper, lower);
    return upper;
}

static const char *implied_agent(const MemberSettings *settings)
{
    return !settings->agent && settings->argv.len ? AGENT_COMMAND : settings->agent;
}

MemberSettings member_settings_complete(MemberSettings member, const MemberSettings *defaults)
{
    member.agent = implied_agent(&member) ? implied_agent(&member) : implied_agent(defaults);
    MemberSettings for_shell = {.hosts = defaults->hosts};
    MemberSettings for_agent = *defaults;
    if (!agent_is(member.agent, implied_agent(defaults)))
        for_agent.argv = (TextList){0};
    if (!agent_converses(member.agent)) {
        for_agent.worker_budget = NULL;
        for_agent.fallback = (TextList){0};
    }
    if (!member.runtime && (member.container.image || member.sandbox == SANDBOX_CONTAINER))
        member.runtime = RUNTIME_CONTAINER;
    MemberSettings *lower = agent_is_shell(member.agent) ? &for_shell : &for_agent;
    bool uses_container = (member.runtime ? member.runtime : lower->runtime) == RUNTIME_CONTAINER;
    lower->container = uses_container ? defaults->container : (ContainerSpec){0};
    return member_settings_over(member, lower);
}

FallbackList fallbacks_read(TextList texts, Arena *arena)
{
    FallbackList fallbacks = {0};
    TextList items = user_list(texts, arena);
    LIST_EACH (item, items) {
        size_t size = strcspn(*item, "=");
        const char *name = arena_take(arena, g_ascii_strdown(*item, (gssize)size));
        const char *model = *item + size + ((*item)[size] == '=');
        const AgentDescriptor *agent = agent_find(name);
        *LIST_PUSH(arena, &fallbacks) = (Fallback){name, *model ? model : NULL, agent && agent->costless};
    }
    return fallbacks;
}

static bool check_fallbacks(TextList texts, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    FallbackList fallbacks = fallbacks_read(texts, arena);
    LIST_EACH (fallback_entry, fallbacks) {
        if (!agent_check(fallback_entry->agent, error)) {
            g_prefix_error(error, "fallback: ");
            return false;
        }
    }
    return true;
}

bool member_settings_check(const MemberSettings *settings, GError **error)
{
    if (!runtime_check(settings->runtime, settings->sandbox, &settings->container, error) ||
        !check_fallbacks(settings->fallback, error))
        return false;
    if (settings->agent && !agent_check(settings->agent, error)) {
        g_prefix_error(error, "agent: ");
        return false;
    }
    if (agent_needs_argv(settings->agent) && (!settings->argv.len || !*settings->argv.items[0]))
        return fail(error, ERROR_INVALID, "%s agent needs its program: after `--`, or as `argv`",
                    agent_is(settings->agent, AGENT_ACP) ? "an `acp`" : "a `command`");
    if (!agent_is_shell(settings->agent))
        return true;
    if (settings->argv.len)
        return fail(
            error, ERROR_INVALID,
            "a `shell` member runs its tasks' commands; a program of its own needs the agent `command`");
    return !settings->plan ||
           fail(error, ERROR_INVALID, "a `shell` member cannot plan; that needs the agent `command`");
}

MemberSpec member_settings_spec(const char *name, const MemberSettings *settings, Arena *arena)
{
    const AgentDescriptor *agent = agent_find(settings->agent);
    return (MemberSpec){
        .name = name,
        .role = settings->role,
        .agent = settings->agent ? arena_take(arena, g_ascii_strdown(settings->agent, -1)) : NULL,
        .costless = agent && agent->costless,
        .argv = settings->argv,
        .model = settings->model,
        .effort = settings->effort,
        .fallback = fallbacks_read(settings->fallback, arena),
        .permissions = settings->permissions,
        .budget = settings->worker_budget,
        .exclude_tools = user_list(settings->exclude_tools, arena),
        .prompt = settings->prompt,
        .plan = settings->plan,
        .read_only = settings->read_only,
        .worktree = settings->worktree,
        .sandbox = settings->runtime == RUNTIME_CONTAINER ? SANDBOX_CONTAINER : settings->sandbox,
        .runtime = settings->runtime,
        .container = settings->container,
        .hosts = user_list(settings->hosts, arena),
    };
}

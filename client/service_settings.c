#include "client/service_settings.h"

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/trust.h"
#include "client/user_input.h"
#include "schemas/codec/json.h"

/* Matches the comments and trailing commas that Gemini CLI and OpenCode allow, except inside strings. */
#define JSON_EXTENSIONS "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*F)|//[^\n]*|(?s:/\\*.*?\\*/)|,(?=\\s*[]}])"
/* Matches ${NAME}, ${NAME:-default}, and OpenCode's {env:NAME}. */
#define VARIABLE_REFERENCE "(?:\\$\\{(?:env\\.)?|\\{env:)(\\w+)(?::-([^}]*))?\\}"
/* Matches the same forms, and also $NAME and Qwen Code's "envKey": "NAME". */
#define VARIABLE_USE "(?:\\$\\{?(?:env\\.)?|\\{env:|\"envKey\"\\s*:\\s*\")([A-Za-z_]\\w*)"
/* Codex names variables in settings such as env_key and env_vars. */
#define VARIABLE_SETTING "\\b(?:env_key|env_vars|\\w+_env_var|env_http_headers)\\s*=\\s*(\\[[^\\]]*\\]|.*)"
#define QUOTED_NAME "[\"']([A-Za-z_]\\w*)[\"']"
#define TOML_COMMENT "(?:(?s:(\"{3}|'{3}).*?\\1)|\"(?:[^\"\\\\\n]++|\\\\.)*+\"|'[^'\n]*')(*SKIP)(*F)|#.*"
#define TOML_TABLE_LINE "(?:\\R(?![ \t]*\\[).*)"
#define TOML_DISABLED "^[ \t]*\\[(.+)\\].*" TOML_TABLE_LINE "*?\\R[ \t]*enabled[ \t]*=[ \t]*false"
#define PROJECT_KEY "{{project}}"

typedef struct {
    const Confinement *confinement;
    char **environment;
    ServiceSettings found;
    Arena *arena;
} Reader;

static TextList find_captures(const char *pattern, const char *text, Arena *arena)
{
    return text_list_matches(arena, pattern, G_REGEX_MULTILINE, text);
}

static const char *remove_matches(const char *pattern, const char *text, Arena *arena)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    char *rest = g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
    return rest ? arena_take(arena, rest) : "";
}

static gboolean expand_variable(const GMatchInfo *match, GString *result, void *environment)
{
    g_autofree char *name = g_match_info_fetch(match, 1), *default_value = g_match_info_fetch(match, 2);
    const char *value = g_environ_getenv(environment, name);
    g_string_append(result, value ? value : default_value ? default_value : "");
    return FALSE;
}

static void add_value(Reader *reader, const char *value)
{
    g_autoptr(GRegex) reference = g_regex_new(VARIABLE_REFERENCE, G_REGEX_RAW, 0, NULL);
    char *expanded =
        g_regex_replace_eval(reference, value, -1, 0, 0, expand_variable, reader->environment, NULL);
    if (expanded)
        *LIST_PUSH(reader->arena, &reader->found.values) = arena_take(reader->arena, expanded);
}

static void read_variables(Reader *reader, const char *glob)
{
    g_autofree char *pattern = g_ascii_strdown(glob, -1);
    for (char **entry = reader->environment; *entry; entry++) {
        size_t size = strcspn(*entry, "=");
        g_autofree char *name = g_ascii_strdown(*entry, (gssize)size);
        if ((*entry)[size] && g_pattern_match_simple(pattern, name))
            add_value(reader, *entry + size + 1);
    }
}

static const char *project_path(const Confinement *confinement)
{
    return confinement->shown_at ? confinement->shown_at : confinement->workspace;
}

static void add_servers(Reader *reader, const char *text)
{
    Arena *arena = reader->arena;
    ServiceSettings *found = &reader->found;
    *LIST_PUSH(arena, &found->servers) = text;
    found->variables = text_list_concat(arena, found->variables, find_captures(VARIABLE_USE, text, arena));
    TextList settings = find_captures(VARIABLE_SETTING, text, arena);
    LIST_EACH (setting, settings)
        found->variables =
            text_list_concat(arena, found->variables, find_captures(QUOTED_NAME, *setting, arena));
}

static void add_json_servers(Reader *reader, G_GNUC_UNUSED const char *key, json_t *value)
{
    g_autoptr(json_t) list = json_pack("[O]", value);
    add_servers(reader, arena_take(reader->arena, json_print(list, false)));
}

/* A switch that is on is recorded by its key, and a switch that is off is skipped. */
static void add_json_value(Reader *reader, const char *key, json_t *value)
{
    const char *text = json_string_value(value);
    if (!json_is_false(value) && !(json_is_integer(value) && !json_integer_value(value)))
        add_value(reader, text && !g_str_equal(text, "1") && !g_str_equal(text, "true") ? text : key);
}

typedef void ValueHandler(Reader *reader, const char *key, json_t *value);

static void read_key(Reader *reader, json_t *object, char **globs, ValueHandler *handler)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (g_str_equal(*globs, PROJECT_KEY) ? !g_str_equal(key, project_path(reader->confinement))
                                             : !g_pattern_match_simple(*globs, key))
            continue;
        if (globs[1])
            read_key(reader, value, globs + 1, handler);
        else
            handler(reader, key, value);
    }
}

static void read_keys(Reader *reader, json_t *json, TextList keys, ValueHandler *handler)
{
    LIST_EACH (key, keys) {
        g_auto(GStrv) globs = g_strsplit(*key, "/", -1);
        read_key(reader, json, globs, handler);
    }
}

static void clear_disabled(json_t *object)
{
    const char *key;
    json_t *value;
    if (json_is_false(json_object_get(object, "enabled")))
        json_object_clear(object);
    json_object_foreach(object, key, value) clear_disabled(value);
}

/* Removes comments and disabled tables. Disabling [mcp_servers.a] also disables [mcp_servers.a.env]. */
static const char *toml_in_effect(const char *text, Arena *arena)
{
    text = remove_matches(TOML_COMMENT, text, arena);
    TextList disabled = find_captures(TOML_DISABLED, text, arena);
    LIST_EACH (table, disabled) {
        g_autofree char *name = g_regex_escape_string(*table, -1);
        text =
            remove_matches(arena_printf(arena, "^[ \t]*\\[%s[].].*" TOML_TABLE_LINE "*+", name), text, arena);
    }
    return text;
}

static void read_text(Reader *reader, const HostSource *source, Bytes content)
{
    Arena *arena = reader->arena;
    const char *text = arena_copy(arena, content.data, content.size);
    text += text_bom_size(text, SIZE_MAX);
    if (!source->pattern) {
        g_autoptr(json_t) json = json_loads(remove_matches(JSON_EXTENSIONS, text, arena), 0, NULL);
        clear_disabled(json);
        read_keys(reader, json, source->keys, add_json_value);
        read_keys(reader, json, source->servers, add_json_servers);
        return;
    }
    if (source->servers.len) {
        text = toml_in_effect(text, arena);
        add_servers(reader, text);
    }
    TextList values = find_captures(source->pattern, text, arena);
    LIST_EACH (value, values)
        add_value(reader, *value);
}

static void read_file(Reader *reader, const HostSource *source, const char *path)
{
    Bytes content;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        user_file_read(path, LIMIT_FILE_BYTES, &content, reader->arena, NULL))
        read_text(reader, source, content);
}

/* Checks every parent of the path, because an agent could replace any of them with a link. */
static bool path_leads_through(const char *path, const char *folder, Arena *arena)
{
    const char *real_folder = folder ? path_resolve(arena, folder) : NULL;
    for (char *part = arena_text(arena, path); real_folder && *part; *strrchr(part, '/') = '\0') {
        const char *real = path_resolve(arena, part);
        if (real && path_is_within(real, real_folder))
            return true;
    }
    return false;
}

static bool agents_may_write(const Confinement *confinement, const char *path, Arena *arena)
{
    LIST_EACH (folder, confinement->writable)
        if (path_leads_through(path, user_path(*folder, confinement->workspace, arena), arena))
            return true;
    return path_leads_through(path, confinement->workspace, arena) ||
           path_leads_through(path, confinement->checkout, arena) ||
           path_leads_through(path, confinement->shown_at, arena);
}

static void read_user_file(Reader *reader, const HostSource *source, const char *given)
{
    Arena *arena = reader->arena;
    const char *path = given;
    if (*given == '$') {
        size_t size = strcspn(given, "/");
        const char *value = g_environ_getenv(reader->environment, arena_copy(arena, given + 1, size - 1));
        if (!value || !g_path_is_absolute(value))
            return;
        path = arena_printf(arena, "%s%s", value, given + size);
    }
    path = user_path(path, "/", arena);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !agents_may_write(reader->confinement, path, arena))
        read_file(reader, source, path);
}

/*
 * Without a worktree there is no protected copy of the project's settings, so they are read only if they
 * still match what `lead trust` recorded.
 */
static void read_trusted_file(Reader *reader, const HostSource *source, const char *name)
{
    Arena *arena = reader->arena;
    const Confinement *confinement = reader->confinement;
    Repository *repository = confinement->trusted ? NULL : repository_find(confinement->workspace, arena);
    const char *top = repository ? repository_root(repository) : confinement->checkout;
    const char *subfolder =
        g_str_has_prefix(confinement->workspace, top) ? confinement->workspace + strlen(top) : "";
    const char *paths[] = {name, *subfolder ? arena_printf(arena, "%s/%s", subfolder + 1, name) : NULL, NULL};
    for (const char **path = paths; *path; path++) {
        Bytes content;
        if (!repository) {
            g_auto(Descriptor) file = file_open_below(confinement->trusted, *path);
            if (file >= 0)
                read_file(reader, source, arena_printf(arena, "%s/%s", confinement->trusted, *path));
        } else if (repository_has(repository, *path) &&
                   trust_require(&(Trust){repository, .home = arena_take(arena, home_path())}, NULL) &&
                   repository_read(repository, *path, &content, NULL)) {
            read_text(reader, source, content);
        }
    }
}

ServiceSettings service_settings_read(const Service *service, const SettingsPlaces *places, Arena *arena)
{
    Reader reader = {places->confinement, places->environment, .arena = arena};
    LIST_EACH (glob, service->variables)
        read_variables(&reader, *glob);
    LIST_EACH (source, service->files)
        LIST_EACH (path, source->paths)
            (strchr("/~$", **path) ? read_user_file : read_trusted_file)(&reader, source, *path);
    return reader.found;
}

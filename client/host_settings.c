#include "client/host_settings.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/trust.h"
#include "client/user_input.h"
#include "schemas/codec/json.h"

/* Outside strings: the comments and trailing commas that Gemini CLI and OpenCode allow. */
#define NOT_JSON "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*F)|//[^\n]*|(?s:/\\*.*?\\*/)|,(?=\\s*[]}])"
/* ${NAME}, ${NAME:-default}, and OpenCode's {env:NAME}. */
#define REFERENCE "(?:\\$\\{(?:env\\.)?|\\{env:)(\\w+)(?::-([^}]*))?\\}"
#define PROJECT_KEY "{{project}}"

typedef struct {
    const Confinement *confinement;
    char **environment;
    TextList values;
    Arena *arena;
} Reading;

static gboolean put_variable(const GMatchInfo *match, GString *result, void *environment)
{
    g_autofree char *name = g_match_info_fetch(match, 1), *otherwise = g_match_info_fetch(match, 2);
    const char *value = g_environ_getenv(environment, name);
    g_string_append(result, value ? value : otherwise ? otherwise : "");
    return FALSE;
}

static void add_value(Reading *reading, const char *value)
{
    g_autoptr(GRegex) reference = g_regex_new(REFERENCE, G_REGEX_RAW, 0, NULL);
    char *expanded =
        g_regex_replace_eval(reference, value, -1, 0, 0, put_variable, reading->environment, NULL);
    if (expanded)
        *LIST_PUSH(reading->arena, &reading->values) = arena_take(reading->arena, expanded);
}

static void read_variables(Reading *reading, const char *glob)
{
    g_autofree char *pattern = g_ascii_strdown(glob, -1);
    for (char **entry = reading->environment; *entry; entry++) {
        size_t size = strcspn(*entry, "=");
        g_autofree char *name = g_ascii_strdown(*entry, (gssize)size);
        if ((*entry)[size] && g_pattern_match_simple(pattern, name))
            add_value(reading, *entry + size + 1);
    }
}

static const char *project_of(const Confinement *confinement)
{
    return confinement->shown_at ? confinement->shown_at : confinement->workspace;
}

static void read_keys(Reading *reading, json_t *object, char **globs)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (g_str_equal(*globs, PROJECT_KEY) ? !g_str_equal(key, project_of(reading->confinement))
                                             : !g_pattern_match_simple(*globs, key))
            continue;
        const char *text = json_string_value(value);
        if (globs[1])
            read_keys(reading, value, globs + 1);
        else
            add_value(reading, text && !g_str_equal(text, "1") ? text : key);
    }
}

static void read_json(Reading *reading, const HostSource *source, const char *text)
{
    g_autoptr(GRegex) extras = g_regex_new(NOT_JSON, G_REGEX_RAW, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(extras, text, -1, 0, "", 0, NULL);
    g_autoptr(json_t) json = plain ? json_loads(plain, 0, NULL) : NULL;
    LIST_EACH (key, source->keys) {
        g_auto(GStrv) globs = g_strsplit(*key, "/", -1);
        read_keys(reading, json, globs);
    }
}

static void read_text(Reading *reading, const HostSource *source, Bytes content)
{
    const char *text = arena_copy(reading->arena, content.data, content.size);
    text += text_bom_size(text, SIZE_MAX);
    if (!source->pattern) {
        read_json(reading, source, text);
        return;
    }
    g_autoptr(GRegex) regex = g_regex_new(source->pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        add_value(reading, arena_take(reading->arena, g_match_info_fetch(match, 1)));
}

static void read_file(Reading *reading, const HostSource *source, const char *path)
{
    Bytes content;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        user_file_read(path, LIMIT_FILE_BYTES, &content, reading->arena, NULL))
        read_text(reading, source, content);
}

/* Each folder on the way counts, since an agent could put a link there. */
static bool leads_through(const char *path, const char *folder, Arena *arena)
{
    g_autofree char *real_folder = folder ? realpath(folder, NULL) : NULL;
    if (!real_folder)
        return false;
    const char *inside = arena_take(arena, g_build_filename(real_folder, "/", NULL));
    for (char *part = arena_text(arena, path); *part; *strrchr(part, '/') = '\0') {
        g_autofree char *real = realpath(part, NULL);
        if (real && g_str_has_prefix(arena_printf(arena, "%s/", real), inside))
            return true;
    }
    return false;
}

static bool agents_may_write(const Confinement *confinement, const char *path, Arena *arena)
{
    LIST_EACH (folder, confinement->writable)
        if (leads_through(path, user_path(*folder, confinement->workspace, arena), arena))
            return true;
    return leads_through(path, confinement->workspace, arena) ||
           leads_through(path, confinement->checkout, arena) ||
           leads_through(path, confinement->shown_at, arena);
}

static void read_users_file(Reading *reading, const HostSource *source, const char *given)
{
    Arena *arena = reading->arena;
    const char *path = given;
    if (*given == '$') {
        size_t size = strcspn(given, "/");
        const char *value = g_environ_getenv(reading->environment, arena_copy(arena, given + 1, size - 1));
        if (!value || !g_path_is_absolute(value))
            return;
        path = arena_printf(arena, "%s%s", value, given + size);
    }
    path = user_path(path, "/", arena);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !agents_may_write(reading->confinement, path, arena))
        read_file(reading, source, path);
}

/* Without a worktree nothing keeps the settings as they were, so they count only as `lead trust` saw them. */
static void read_trusted_file(Reading *reading, const HostSource *source, const char *name)
{
    Arena *arena = reading->arena;
    const Confinement *confinement = reading->confinement;
    Repository *repository = confinement->trusted ? NULL : repository_find(confinement->workspace, arena);
    const char *top = repository ? repository_root(repository) : confinement->checkout;
    const char *below =
        g_str_has_prefix(confinement->workspace, top) ? confinement->workspace + strlen(top) : "";
    const char *paths[] = {name, *below ? arena_printf(arena, "%s/%s", below + 1, name) : NULL, NULL};
    for (const char **path = paths; *path; path++) {
        Bytes content;
        if (!repository) {
            g_auto(Descriptor) file = file_open_below(confinement->trusted, *path);
            if (file >= 0)
                read_file(reading, source, arena_printf(arena, "%s/%s", confinement->trusted, *path));
        } else if (repository_has(repository, *path) &&
                   trust_require(&(Trust){repository, .home = arena_take(arena, home_path())}, NULL) &&
                   repository_read(repository, *path, &content, NULL)) {
            read_text(reading, source, content);
        }
    }
}

TextList host_settings_read(const Service *service, const SettingsPlaces *places, Arena *arena)
{
    Reading reading = {places->confinement, places->environment, .arena = arena};
    LIST_EACH (glob, service->variables)
        read_variables(&reading, *glob);
    LIST_EACH (source, service->files)
        LIST_EACH (path, source->paths)
            (strchr("/~$", **path) ? read_users_file : read_trusted_file)(&reading, source, *path);
    return reading.values;
}

#include "lead/launch/lore.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "schemas/codec/yaml.h"
#include "schemas/protocol.h"

#define LORE_FILE "files.yaml"

struct Lore {
    FileLore tables;
    GHashTable *regexes; /* by the address of their pattern */
};

static bool compile(Lore *lore, TextList patterns, GRegexCompileFlags flags, const Source *source,
                    GError **error)
{
    LIST_EACH (pattern, patterns) {
        g_autoptr(GError) cause = NULL;
        GRegex *regex = g_regex_new(*pattern, flags | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &cause);
        if (!regex) {
            error_set(error, ERROR_INVALID, "%s", cause->message);
            return source_blame(source, pattern, NULL, error);
        }
        g_hash_table_insert(lore->regexes, (void *)pattern, regex);
    }
    return true;
}

static bool compile_imports(Lore *lore, const Language *language, const Source *source, GError **error)
{
    if (!compile(lore, language->imports, G_REGEX_MULTILINE, source, error))
        return false;
    LIST_EACH (pattern, language->imports)
        if (g_regex_get_string_number(lore_regex(lore, pattern), "module") < 0) {
            error_set(error, ERROR_INVALID, "an import needs the group (?<module>...)");
            return source_blame(source, pattern, NULL, error);
        }
    return true;
}

static bool read_tables(Lore *lore, const char *path, Arena *arena, GError **error)
{
    Bytes text;
    FileLore read, *tables = &lore->tables;
    if (!user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error))
        return false;
    const Source *source = yaml_decode(&FILE_LORE_TYPE, path, text, &read, arena, error);
    if (!source)
        return false;
    LIST_EACH (kind, read.kinds)
        if (!compile(lore, kind->value, G_REGEX_CASELESS, source, error))
            return false;
    LIST_EACH (language, read.languages)
        if (!compile_imports(lore, language, source, error))
            return false;
    tables->kinds = read.kinds.len ? read.kinds : tables->kinds;
    tables->languages = read.languages.len ? read.languages : tables->languages;
    tables->extensions = read.extensions.len ? read.extensions : tables->extensions;
    tables->not_files = read.not_files.len ? read.not_files : tables->not_files;
    return true;
}

Lore *lore_load(Arena *arena, GError **error)
{
    g_autoptr(Lore) lore = g_new0(Lore, 1);
    lore->regexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_regex_unref);
    const char *own = settings_user_path(LORE_FILE, arena);
    if (!read_tables(lore, arena_take(arena, data_path("launch/" LORE_FILE)), arena, error) ||
        (g_file_test(own, G_FILE_TEST_EXISTS) && !read_tables(lore, own, arena, error)))
        return NULL;
    return g_steal_pointer(&lore);
}

void lore_free(Lore *lore)
{
    g_hash_table_unref(lore->regexes);
    g_free(lore);
}

const GRegex *lore_regex(const Lore *lore, const char *const *pattern)
{
    return g_hash_table_lookup(lore->regexes, pattern);
}

static bool fits(const Lore *lore, const FilePatterns *kind, const char *path)
{
    LIST_EACH (pattern, kind->value)
        if (g_regex_match(lore_regex(lore, pattern), path, 0, NULL))
            return true;
    return false;
}

FileKind lore_kind(const Lore *lore, const char *path)
{
    LIST_EACH (kind, lore->tables.kinds)
        if (fits(lore, kind, path))
            return kind->kind;
    return FILE_UNSET;
}

bool lore_is_frontend(const Lore *lore, const char *path)
{
    LIST_EACH (kind, lore->tables.kinds)
        if (kind->kind == FILE_FRONTEND)
            return fits(lore, kind, path);
    return false;
}

static bool is_among(TextList texts, const char *text)
{
    LIST_EACH (known, texts)
        if (!g_ascii_strcasecmp(*known, text))
            return true;
    return false;
}

const Language *lore_language(const Lore *lore, const char *path)
{
    const char *dot = strrchr(path, '.');
    LIST_EACH (language, lore->tables.languages)
        if (dot && is_among(language->extensions, dot + 1))
            return language;
    return NULL;
}

bool lore_takes_for_file(const Lore *lore, const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && dot > word && !is_among(lore->tables.not_files, word) &&
           (lore_language(lore, word) || is_among(lore->tables.extensions, dot + 1));
}

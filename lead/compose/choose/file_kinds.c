#include "lead/compose/choose/file_kinds.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "schemas/codec/yaml.h"

#define KINDS_FILE "files.yaml"

struct FileKinds {
    FileLore tables;
    GHashTable *regexes; /* by the address of their pattern */
};

static bool compile_patterns(FileKinds *kinds, TextList patterns, GRegexCompileFlags flags,
                             const Source *source, GError **error)
{
    LIST_EACH (pattern, patterns) {
        g_autoptr(GError) cause = NULL;
        GRegex *regex = g_regex_new(*pattern, flags | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &cause);
        if (!regex) {
            error_set(error, ERROR_INVALID, "%s", cause->message);
            return source_prefix_error(source, pattern, NULL, error);
        }
        g_hash_table_insert(kinds->regexes, (void *)pattern, regex);
    }
    return true;
}

static bool compile_imports(FileKinds *kinds, const Language *language, const Source *source, GError **error)
{
    if (!compile_patterns(kinds, language->imports, G_REGEX_MULTILINE, source, error))
        return false;
    LIST_EACH (pattern, language->imports)
        if (g_regex_get_string_number(file_kinds_regex(kinds, pattern), "module") < 0) {
            error_set(error, ERROR_INVALID, "an import needs the group (?<module>...)");
            return source_prefix_error(source, pattern, NULL, error);
        }
    return true;
}

static bool read_tables(FileKinds *kinds, const char *path, Arena *arena, GError **error)
{
    Bytes text;
    FileLore decoded, *tables = &kinds->tables;
    if (!user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error))
        return false;
    const Source *source = yaml_decode(&FILE_LORE_TYPE, path, text, &decoded, arena, error);
    if (!source)
        return false;
    LIST_EACH (kind, decoded.kinds)
        if (!compile_patterns(kinds, kind->value, G_REGEX_CASELESS, source, error))
            return false;
    LIST_EACH (language, decoded.languages)
        if (!compile_imports(kinds, language, source, error))
            return false;
    tables->kinds = decoded.kinds.len ? decoded.kinds : tables->kinds;
    tables->languages = decoded.languages.len ? decoded.languages : tables->languages;
    tables->extensions = decoded.extensions.len ? decoded.extensions : tables->extensions;
    tables->not_files = decoded.not_files.len ? decoded.not_files : tables->not_files;
    return true;
}

FileKinds *file_kinds_load(Arena *arena, GError **error)
{
    g_autoptr(FileKinds) kinds = g_new0(FileKinds, 1);
    kinds->regexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_regex_unref);
    const char *user_file = settings_user_path(KINDS_FILE, arena);
    if (!read_tables(kinds, arena_take(arena, data_path("launch/" KINDS_FILE)), arena, error) ||
        (g_file_test(user_file, G_FILE_TEST_EXISTS) && !read_tables(kinds, user_file, arena, error)))
        return NULL;
    return g_steal_pointer(&kinds);
}

void file_kinds_free(FileKinds *kinds)
{
    g_hash_table_unref(kinds->regexes);
    g_free(kinds);
}

const GRegex *file_kinds_regex(const FileKinds *kinds, const char *const *pattern)
{
    return g_hash_table_lookup(kinds->regexes, pattern);
}

static bool path_matches_kind(const FileKinds *kinds, const FilePatterns *kind, const char *path)
{
    LIST_EACH (pattern, kind->value)
        if (g_regex_match(file_kinds_regex(kinds, pattern), path, 0, NULL))
            return true;
    return false;
}

FileKind file_kind_of(const FileKinds *kinds, const char *path)
{
    LIST_EACH (kind, kinds->tables.kinds)
        if (path_matches_kind(kinds, kind, path))
            return kind->kind;
    return FILE_UNSET;
}

bool file_is_frontend(const FileKinds *kinds, const char *path)
{
    LIST_EACH (kind, kinds->tables.kinds)
        if (kind->kind == FILE_FRONTEND)
            return path_matches_kind(kinds, kind, path);
    return false;
}

static bool contains_ignoring_case(TextList texts, const char *text)
{
    LIST_EACH (known, texts)
        if (!g_ascii_strcasecmp(*known, text))
            return true;
    return false;
}

const Language *file_language(const FileKinds *kinds, const char *path)
{
    const char *dot = strrchr(path, '.');
    LIST_EACH (language, kinds->tables.languages)
        if (dot && contains_ignoring_case(language->extensions, dot + 1))
            return language;
    return NULL;
}

bool word_names_new_file(const FileKinds *kinds, const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && dot > word && !contains_ignoring_case(kinds->tables.not_files, word) &&
           (file_language(kinds, word) || contains_ignoring_case(kinds->tables.extensions, dot + 1));
}

#include "client/builtin.h"

#include "base/paths.h"
#include "base/template.h"
#include "client/user_input.h"
#include "schemas/codec/yaml.h"
#include "schemas/types.h"

const char *builtin_text(const char *name, Arena *arena, GError **error)
{
    g_autofree char *path = data_path(name);
    char *text;
    return g_file_get_contents(path, &text, NULL, error) ? arena_take(arena, text) : NULL;
}

bool builtin_decode(const RecordType *type, const char *name, void *record, Arena *arena, GError **error)
{
    const char *path = arena_take(arena, data_path(name));
    Bytes text;
    return user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error) &&
           yaml_decode(type, path, text, record, arena, error);
}

const char *builtin_render(const char *folder, const char *name, const char *const *values, Arena *arena,
                           GError **error)
{
    const char *template = builtin_text(arena_printf(arena, "%s/%s.md", folder, name), arena, error);
    if (!template)
        return NULL;
    g_autoptr(GHashTable) table = g_hash_table_new(g_str_hash, g_str_equal);
    for (; values && *values; values += 2)
        g_hash_table_insert(table, (void *)values[0], (void *)values[1]);
    char *text = template_render(template, table, error);
    return text ? arena_take(arena, text) : NULL;
}

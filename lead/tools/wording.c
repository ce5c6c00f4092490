#include "lead/tools/wording.h"

#include "base/paths.h"
#include "base/template.h"

const char *wording_render(const char *name, const char *const *values, Arena *arena, GError **error)
{
    return wording_render_from("leading", name, values, arena, error);
}

const char *wording_render_from(const char *folder, const char *name, const char *const *values, Arena *arena,
                                GError **error)
{
    g_autofree char *path = data_path(arena_printf(arena, "%s/%s.md", folder, name)), *template = NULL;
    if (!g_file_get_contents(path, &template, NULL, error))
        return NULL;
    g_autoptr(GHashTable) table = g_hash_table_new(g_str_hash, g_str_equal);
    for (; values && *values; values += 2)
        g_hash_table_insert(table, (void *)values[0], (void *)values[1]);
    char *text = template_render(template, table, error);
    return text ? arena_take(arena, text) : NULL;
}

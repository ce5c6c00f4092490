#include "lead/tools/wording.h"

#include "base/template.h"
#include "lead/builtin.h"

const char *wording_render(const char *name, const char *const *values, Arena *arena, GError **error)
{
    return wording_render_from("leading", name, values, arena, error);
}

const char *wording_render_from(const char *folder, const char *name, const char *const *values, Arena *arena,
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

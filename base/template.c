#include "base/template.h"

#include "base/error.h"
#include "base/suggest.h"

typedef struct {
    GHashTable *values;
    char *missing;
} Rendering;

static gboolean substitute(const GMatchInfo *match, GString *out, void *data)
{
    Rendering *rendering = data;
    g_autofree char *name = g_match_info_fetch(match, 1);
    const char *value = name && *name ? g_hash_table_lookup(rendering->values, name) : "{{";
    if (value)
        g_string_append(out, value);
    else
        rendering->missing = g_steal_pointer(&name);
    return !value;
}

char *template_render(const char *template, GHashTable *values, GError **error)
{
    g_autoptr(GRegex) placeholder =
        g_regex_new("\\{{4}|\\{\\{ *([A-Za-z_]\\w*) *\\}\\}", G_REGEX_RAW, 0, NULL);
    Rendering rendering = {.values = values};
    g_autofree char *text =
        g_regex_replace_eval(placeholder, template, -1, 0, 0, substitute, &rendering, error);
    g_autofree char *missing = rendering.missing;
    if (!missing)
        return g_steal_pointer(&text);

    Suggestion nearest = {.typed = missing};
    g_autofree void **names = g_hash_table_get_keys_as_array(values, NULL);
    for (void **name = names; *name; name++)
        suggestion_consider(&nearest, *name);
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_INVALID, "{{%s}} has no value%s", missing, hint);
    return NULL;
}

char *template_escape(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "{{", -1);
    return g_strjoinv("{{{{", parts);
}

#include "base/template.h"

#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/regex.h"
#include "base/suggest.h"

typedef struct {
    GHashTable *values;
    size_t limit;
    char *missing;
} Rendering;

static gboolean substitute(const GMatchInfo *match, GString *out, void *data)
{
    Rendering *rendering = data;
    g_autofree char *name = g_match_info_fetch(match, 1);
    /* A match with no name is the escape `{{{{`. */
    const char *value = name && *name ? g_hash_table_lookup(rendering->values, name) : "{{";
    if (value)
        g_string_append(out, value);
    else
        rendering->missing = g_steal_pointer(&name);
    return !value || out->len > rendering->limit;
}

char *template_render_within(const char *template, GHashTable *values, size_t limit, GError **error)
{
    g_autoptr(GRegex) placeholder = regex_cached("\\{{4}|\\{\\{ *([A-Za-z_]\\w*) *\\}\\}", G_REGEX_RAW);
    Rendering rendering = {.values = values, .limit = limit};
    g_autofree char *text =
        g_regex_replace_eval(placeholder, template, -1, 0, 0, substitute, &rendering, error);
    g_autofree char *missing = rendering.missing;
    if (!missing && text && strlen(text) > limit) {
        error_set(error, ERROR_LIMIT, "with its values put in, this text is over the limit of %zu KiB",
                  limit >> 10);
        return NULL;
    }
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

char *template_render(const char *template, GHashTable *values, GError **error)
{
    return template_render_within(template, values, SIZE_MAX, error);
}

char *template_escape(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "{{", -1);
    return g_strjoinv("{{{{", parts);
}

#include "base/regex.h"

enum {
    MAX_CACHED = 256,
};

GRegex *regex_cached(const char *pattern, GRegexCompileFlags flags)
{
    static GHashTable *cache;
    if (!cache)
        cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_regex_unref);
    g_autofree char *key = g_strdup_printf("%x %s", (unsigned)flags, pattern);
    GRegex *regex = g_hash_table_lookup(cache, key);
    if (!regex && (regex = g_regex_new(pattern, flags, 0, NULL))) {
        if (g_hash_table_size(cache) >= MAX_CACHED)
            g_hash_table_remove_all(cache);
        g_hash_table_insert(cache, g_steal_pointer(&key), regex);
    }
    return regex ? g_regex_ref(regex) : NULL;
}

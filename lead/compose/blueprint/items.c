#include "lead/compose/blueprint/items.h"

#include <string.h>

#include "client/user_input.h"

static char *regex_replace(const char *text, const char *pattern, const char *replacement, Arena *arena)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    return replaced ? arena_take(arena, replaced) : arena_text(arena, "***");
}

/*
 * Replaces a URL's credentials with ***, and also the query values that are named like a password, key or
 * token. A password may hold characters that make the URL invalid, so a URL parser cannot be used.
 */
static const char *url_mask(const char *url, Arena *arena)
{
#define SCHEME "^((?:[a-z][a-z0-9+.-]*://)?+)"
#define NO_PLAIN_HOST "(?!(?:[^/?#:@]*|\\[[^/@]*\\])(?::[0-9]+)?(?:[/?#]|$))"
    /* The credentials end at the last '@' before the path, or else at the URL's last '@'. */
    url = regex_replace(url, SCHEME NO_PLAIN_HOST "(?:[^/?#]*@(?=[^/?#@]*/)|.*@)", "\\1***@", arena);
    /* If the text after the colon is not a port, it is taken for a password whose '@' is missing. */
    url = regex_replace(url, SCHEME "([^/?#:@\\[]*):[0-9]*[^0-9/?#].*", "\\1\\2:***", arena);
    return regex_replace(url, "([?&;][a-z_-]*(?:pass|password|passwd|pwd|secret|token|key|signature)=)[^&]*",
                         "\\1***", arena);
#undef SCHEME
#undef NO_PLAIN_HOST
}

/* A comma in a password or a query belongs to its URL, unless another URL begins after it. */
static TextList split_urls(const char *text, Arena *arena)
{
    g_auto(GStrv) segments =
        g_regex_split_simple(",[\\s,]*(?=[a-z][a-z0-9+.-]*://|$)", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    TextList urls = {0};
    for (char **segment = segments; *segment; segment++) {
        const char *trimmed = g_strstrip(arena_text(arena, *segment));
        TextList parts = {&trimmed, 1, 1};
        if (!strpbrk(trimmed, "?@"))
            parts = user_list(parts, arena);
        LIST_EACH (part, parts)
            *LIST_PUSH(arena, &urls) = *part;
    }
    return urls;
}

ItemList items_split(const char *text, ItemKind kind, const char *directory, Arena *arena)
{
    TextList parts = kind == ITEM_URL ? split_urls(text, arena) : user_list((TextList){&text, 1, 1}, arena);
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shown_counts = g_hash_table_new(g_str_hash, g_str_equal);
    ItemList items = {0};
    LIST_EACH (part, parts) {
        const char *value = kind == ITEM_PATH && directory ? user_path(*part, directory, arena) : *part;
        if (!g_hash_table_add(values, (void *)value))
            continue;
        const char *shown = kind == ITEM_URL ? url_mask(value, arena) : value;
        int occurrence = GPOINTER_TO_INT(g_hash_table_lookup(shown_counts, shown)) + 1;
        g_hash_table_insert(shown_counts, (void *)shown, GINT_TO_POINTER(occurrence));
        size_t number = items.len + 1;
        *LIST_PUSH(arena, &items) =
            (Item){value, occurrence > 1 ? arena_printf(arena, "%s (%d)", shown, occurrence) : shown, number};
    }
    return items;
}

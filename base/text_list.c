#include "base/text_list.h"

void text_list_add_all(Arena *arena, TextList *list, const char *const *texts)
{
    for (; *texts; texts++)
        *LIST_PUSH(arena, list) = *texts;
}

bool text_list_has(TextList list, const char *text)
{
    LIST_EACH (item, list)
        if (g_strcmp0(*item, text) == 0)
            return true;
    return false;
}

TextList text_list_union(TextList first, TextList second, Arena *arena)
{
    TextList both = {0};
    LIST_EACH (item, first)
        *LIST_PUSH(arena, &both) = *item;
    LIST_EACH (item, second)
        if (!text_list_has(both, *item))
            *LIST_PUSH(arena, &both) = *item;
    return both;
}

char *text_list_join(Arena *arena, TextList list)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    LIST_EACH (item, list)
        g_string_append_printf(joined, "%s%s", joined->len ? ", " : "", *item);
    return arena_text(arena, joined->str);
}

TextList text_list_concat(Arena *arena, TextList first, TextList second)
{
    TextList both = {0};
    LIST_EACH (text, first)
        *LIST_PUSH(arena, &both) = *text;
    LIST_EACH (text, second)
        *LIST_PUSH(arena, &both) = *text;
    return both;
}

#include "base/text_list.h"

void text_list_add_all(Arena *arena, TextList *list, const char *const *texts)
{
    for (; *texts; texts++)
        *LIST_PUSH(arena, list) = *texts;
}

void text_list_append(Arena *arena, TextList *list, TextList more)
{
    LIST_EACH (text, more)
        *LIST_PUSH(arena, list) = *text;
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
    text_list_append(arena, &both, first);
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
    text_list_append(arena, &both, first);
    text_list_append(arena, &both, second);
    return both;
}

TextList text_list_matches(Arena *arena, const char *pattern, GRegexCompileFlags flags, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | flags, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    TextList found = {0};
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        *LIST_PUSH(arena, &found) = arena_take(arena, g_match_info_fetch(match, 1));
    return found;
}

char **text_vector_take(Arena *arena, char **texts)
{
    char **moved = arena_alloc(arena, (g_strv_length(texts) + 1) * sizeof *moved);
    for (size_t i = 0; texts[i]; i++)
        moved[i] = arena_take(arena, texts[i]);
    g_free(texts);
    return moved;
}

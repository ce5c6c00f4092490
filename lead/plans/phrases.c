#include "lead/plans/phrases.h"

#include <string.h>

#define MARKS "*_` \t"

GRegex *phrase_new(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
}

bool phrase_matches(const GRegex *phrase, const char *text)
{
    return g_regex_match(phrase, text, 0, NULL);
}

const char *phrase_find(const GRegex *phrase, const char *text, int group, Arena *arena)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(phrase, text, 0, &match))
        return NULL;
    char *found = g_match_info_fetch(match, group);
    return found ? arena_take(arena, g_strstrip(found)) : "";
}

bool phrase_is_nothing(const char *text)
{
    static const char *const WORDS[] = {"none", "nothing", "n/a", "no", "nil", "tbd", "pending", "empty"};
    text += strspn(text, MARKS "([-—–");
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++) {
        size_t size = strlen(WORDS[i]);
        if (!g_ascii_strncasecmp(text, WORDS[i], size) && !text[size + strspn(text + size, MARKS ")].")])
            return true;
    }
    return !*text;
}

const char *phrase_strip_marks(const char *text, Arena *arena)
{
    text += strspn(text, MARKS);
    size_t size = strlen(text);
    while (size && strchr(MARKS, text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

TextList phrase_items(const char *text, Arena *arena)
{
    /* The pattern is raw, because otherwise the whole text is checked for UTF-8 again at each match. */
    g_autoptr(GRegex) separator = g_regex_new("(?<=[0-9])(?: *+(?:/|→|->)| ++(?:or|then)\\b|"
                                              " ++(?=sp-?[0-9]|step [0-9]|[0-9]++\\.[0-9]))",
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *listed = g_regex_replace_literal(separator, text, -1, 0, ",", 0, NULL);
    text = listed ? listed : text;
    TextList items = {0};
    g_autoptr(GString) item = g_string_new(NULL);
    int brackets = 0;
    for (const char *at = text;; at++) {
        bool is_and = !g_ascii_strncasecmp(at, " and ", strlen(" and "));
        brackets += *at == '(';
        if (!*at || (!brackets && (is_and || strchr(",;&+\n", *at)))) {
            if (!phrase_is_nothing(item->str))
                *LIST_PUSH(arena, &items) = phrase_strip_marks(item->str, arena);
            g_string_truncate(item, 0);
            at += is_and ? strlen(" an") : 0;
        } else if (!brackets) {
            g_string_append_c(item, *at);
        }
        if (!*at)
            return items;
        brackets -= brackets && *at == ')';
    }
}

/* Adds the path without a leading `./` or a trailing `:12-30`. */
static void add_path(const char *text, TextList *paths, Arena *arena)
{
    text += g_str_has_prefix(text, "./") ? strlen("./") : 0;
    size_t size = strcspn(text, ":");
    if (size)
        *LIST_PUSH(arena, paths) = arena_copy(arena, text, size);
}

static bool looks_like_path(const char *text)
{
    const char *dot = strrchr(text, '.');
    return (strchr(text, '/') || (dot && g_ascii_isalpha(dot[1]))) && !strchr(text, ' ') &&
           !strstr(text, "()") && !strstr(text, "://");
}

/* The word may be a link, or bold. */
static const char *first_word(const char *text, Arena *arena)
{
    text += strspn(text, " \t");
    const char *link = *text == '[' ? strstr(text, "](") : NULL;
    if (link)
        return arena_copy(arena, text + 1, (size_t)(link - text - 1));
    size_t size = strcspn(text, " \t"), bold = strlen("**");
    bool is_bold =
        size > 2 * bold && g_str_has_prefix(text, "**") && !strncmp(text + size - bold, "**", bold);
    return is_bold ? arena_copy(arena, text + bold, size - 2 * bold) : arena_copy(arena, text, size);
}

/* Skips the verb in a text such as "NEW: api/a.py" or "Modify api/a.py". */
static const char *skip_leading_verb(const char *text)
{
    static const char *const VERBS[] = {"new",  "create", "add",    "modify", "modified",
                                        "edit", "update", "change", "delete", "remove"};
    const char *word = text + strspn(text, MARKS "[(");
    size_t size = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z), marks = strspn(word + size, "*_:])");
    for (size_t i = 0; i < G_N_ELEMENTS(VERBS); i++)
        if (size == strlen(VERBS[i]) && !g_ascii_strncasecmp(word, VERBS[i], size) &&
            word[size + marks] == ' ')
            return word + size + marks;
    return text;
}

void phrase_add_paths(const char *text, TextList codes, TextList *paths, Arena *arena)
{
    /* A single plain word such as "Makefile" counts as a path, but a label such as "**New:**" does not. */
    bool is_single_word = !text[strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-")];
    LIST_EACH (code, codes)
        if (looks_like_path(*code) || (code == codes.items && (*text == '`' || is_single_word)))
            add_path(*code, paths, arena);
    if (codes.len || phrase_is_nothing(text))
        return;
    g_auto(GStrv) items = g_strsplit(text, ", ", -1);
    for (char **item = items; *item; item++) {
        const char *word = first_word(skip_leading_verb(*item), arena);
        if (is_single_word || looks_like_path(word))
            add_path(word, paths, arena);
    }
}

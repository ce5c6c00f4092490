/* Lists of texts. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Appends the texts of a NULL-terminated array. The texts themselves are not copied. */
void text_list_add_all(Arena *arena, TextList *list, const char *const *texts);
void text_list_append(Arena *arena, TextList *list, TextList more);
/* Returns a new list with the items of both. */
TextList text_list_concat(Arena *arena, TextList first, TextList second);
bool text_list_has(TextList list, const char *text);
/* Returns a new list with the items of the first, and then the items that only the second has. */
TextList text_list_union(TextList first, TextList second, Arena *arena);
/* Joins the texts with commas, as in "a, b". */
char *text_list_join(Arena *arena, TextList list);

/* The first group of each match of a regular expression. The text need not be UTF-8. */
TextList text_list_matches(Arena *arena, const char *pattern, GRegexCompileFlags flags, const char *text);
/* Moves a g_malloc'd vector of texts, such as an environment, into the arena. */
char **text_vector_take(Arena *arena, char **texts);

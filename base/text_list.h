/* Lists of texts. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Up to a NULL. The texts themselves are not copied. */
void text_list_add_all(Arena *arena, TextList *list, const char *const *texts);
/* A new list. */
TextList text_list_concat(Arena *arena, TextList first, TextList second);
bool text_list_has(TextList list, const char *text);
/* A new list: the first, and then what only the second has. */
TextList text_list_union(TextList first, TextList second, Arena *arena);
/* With commas, as in "a, b". */
char *text_list_join(Arena *arena, TextList list);

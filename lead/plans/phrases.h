/* Patterns of text that both kinds of plan use. Results live in the arena. */
#pragma once

#include "lead/plans/markdown.h"

/* For patterns: what stands between a label and its title, and what may come before a label. */
#define SEPARATOR "[\\s*_`]*+(?:[:.)—–-]++[\\s*_]*+)?"
#define ORNAMENT "[^\\p{L}\\p{N}]*+"
/* What marks a title as done. */
#define DONE_MARK                                                                                            \
    "^\\[x\\]|^~~|[✅✓✔☑]|[(\\[](?:done|completed?)(?:[)\\]]| [0-9])|\\s[—–-] "                   \
    "[*_]*+(?:done|completed?)[*_.]*+$"

/* Compiles a pattern that ignores case. */
GRegex *phrase_new(const char *pattern);
bool phrase_is_in(const GRegex *phrase, const char *text);
/* That group of the first match, without blanks around it. NULL if there is no match. */
const char *phrase_find(const GRegex *phrase, const char *text, int group, Arena *arena);

/* Whether a field's value is empty, or says "none". */
bool phrase_is_nothing(const char *text);
/* Without emphasis, backticks and blanks at its ends. */
const char *phrase_bare(const char *text, Arena *arena);
/* The items of "a, b and c (a remark)", or of "1.1 / 1.2". */
TextList phrase_items(const char *text, Arena *arena);
/* Adds the paths that a text names: its code spans, or with none its first words. */
void phrase_add_paths(const char *text, TextList codes, TextList *paths, Arena *arena);

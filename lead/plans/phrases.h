/* Patterns of text that both kinds of plan use. Results live in the arena. */
#pragma once

#include "lead/plans/markdown.h"

/* SEPARATOR matches the text between a label and its title, and ORNAMENT any symbols before a label. */
#define SEPARATOR "[\\s*_`]*+(?:[:：.、)—–-]++[\\s*_]*+)?"
#define ORNAMENT "[^\\p{L}\\p{N}]*+"
/* Matches the marks that say that a title is done. */
#define DONE_MARK                                                                                            \
    "^\\[x\\]|^~~|[✅✓✔☑]|[(\\[](?:done|completed?)(?:[)\\]]| [0-9])|\\s[—–-] "                   \
    "[*_]*+(?:done|completed?)[*_.]*+$"

/* Compiles a pattern that ignores case. */
GRegex *phrase_new(const char *pattern);
bool phrase_matches(const GRegex *phrase, const char *text);
/* Returns the given group of the first match, without blanks around it, or NULL if there is no match. */
const char *phrase_find(const GRegex *phrase, const char *text, int group, Arena *arena);

/* Whether a field's value is empty, or says "none". */
bool phrase_is_nothing(const char *text);
/* Returns the text without the emphasis marks, backticks and blanks at its ends. */
const char *phrase_strip_marks(const char *text, Arena *arena);
/* Splits a list such as "a, b and c (a remark)" or "1.1 / 1.2" into its items. */
TextList phrase_items(const char *text, Arena *arena);
/* Adds the paths that a text names: its code spans or, if it has none, the first word of each item. */
void phrase_add_paths(const char *text, TextList codes, TextList *paths, Arena *arena);

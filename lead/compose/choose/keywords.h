/*
 * Finds the keywords in a text. Only whole words match, in any case. A hyphen or apostrophe separates two
 * words, unless it is part of a keyword.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    const KeywordGroup *group;
    TextList words; /* as the text has them, one for each keyword; never empty */
} KeywordMatch;

typedef LIST_OF(KeywordMatch) KeywordMatches;

/*
 * Each table comes from the user's keywords.yaml if that file has it, and otherwise from the built-in file.
 */
bool keywords_load(Keywords *keywords, Arena *arena, GError **error);
/* Compiles a pattern of the keyword file. Returns NULL on failure. */
GRegex *keywords_regex(const char *pattern, GError **error);

/* Returns the groups that match, in the table's order. `table` is `types`, `tiers` or `domains`. */
KeywordMatches keywords_match(KeywordGroupList table, const char *text, Arena *arena);
/* Returns the match of the group of that name, or NULL. */
const KeywordMatch *keywords_found(KeywordMatches matches, const char *group);
/* Quotes the matched words for a reason, as in "'Fixing', 'tests'". */
const char *keywords_quote(const KeywordMatch *match, Arena *arena);

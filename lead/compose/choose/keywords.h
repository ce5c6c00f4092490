/*
 * The keyword tables, and which of their words a text has. Words match whole and in any case. A keyword may
 * have hyphens; anywhere else a hyphen parts two words.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    const KeywordGroup *group;
    TextList words; /* as the text has them, one for each keyword; never empty */
} KeywordMatch;

typedef LIST_OF(KeywordMatch) KeywordMatches;

/* Each table is from keywords.yaml in the user's folder of settings, if that has it, else built in. */
bool keywords_load(Keywords *keywords, Arena *arena, GError **error);

/* `table` is `types`, `tiers` or `domains`. The groups that match, in the table's order. */
KeywordMatches keywords_match(KeywordGroupList table, const char *text, Arena *arena);
/* NULL if the group of that name did not match. */
const KeywordMatch *keywords_found(KeywordMatches matches, const char *group);
/* Quotes the matched words for a reason, as in "'Fixing', 'tests'". */
const char *keywords_quote(const KeywordMatch *match, Arena *arena);

#include "lead/compose/choose/intent.h"

#include <string.h>

#include "base/text.h"
#include "schemas/codec/fields.h"

/*
 * Matches code and paths such as src/build.c and deploy/, whose words are not keywords. It does not match
 * review/fix, which is two words.
 */
#define CODE_PATTERN "`[^`\\n]*`|(?<!\\S)(?=\\S*?(?:\\w\\.\\w|/\\S*?/|/(?!\\w)))\\S*[^\\s.,:;?!]"

enum {
    /* A goal says what it wants at its start. What follows is often a pasted log. */
    MAX_READ_BYTES = 4096,
    MAX_QUOTED_BYTES = 60,
};

static char *extract_prose(const char *text, Arena *arena)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1),
                    *start = text_clip(g_strchug(valid), MAX_READ_BYTES);
    g_autoptr(GString) plain = g_string_new(start);
    g_string_replace(plain, "’", "'", 0);
    g_string_replace(plain, "\uFEFF", "", 0);
    g_autoptr(GRegex) code = keywords_regex(CODE_PATTERN, NULL);
    char *prose = g_regex_replace_literal(code, plain->str, -1, 0, "_", 0, NULL);
    return prose ? arena_take(arena, prose) : arena_text(arena, plain->str);
}

/* Returns the first word of each clause, one to a line. In a request, that word is the verb. */
static const char *opening_words(const Keywords *keywords, const char *prose, Arena *arena)
{
    g_autoptr(GRegex) clause_break = keywords_regex(keywords->clause_break, NULL);
    g_autoptr(GRegex) word = keywords_regex("\\w[\\w-]*", NULL);
    g_auto(GStrv) clauses = g_regex_split(clause_break, prose, 0);
    GString *words = g_string_new(NULL);
    for (char **clause = clauses; clause && *clause; clause++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(word, *clause, 0, &match))
            g_string_append_printf(words, "%s\n", arena_take(arena, g_match_info_fetch(match, 0)));
    }
    return arena_take(arena, g_string_free(words, FALSE));
}

static const char *first_line(const char *text, Arena *arena)
{
    return arena_copy(arena, text, strcspn(text, "\r\n"));
}

static Intent intent_from_match(const KeywordMatch *match, Arena *arena)
{
    int type = GOAL_UNSET;
    if (!match || !enum_parse(&GOAL_TYPE_TYPE, match->group->name, &type, NULL))
        return (Intent){0};
    return (Intent){.type = type,
                    .evidence =
                        arena_printf(arena, "%s (%s)", keywords_quote(match, arena), match->group->name)};
}

static const KeywordMatch *find_match_of_type(KeywordMatches matches, GoalType type)
{
    return keywords_found(matches, enum_name(&GOAL_TYPE_TYPE, type));
}

static Intent match_patterns(KeywordGroupList types, const char *title, Arena *arena)
{
    LIST_EACH (group, types) {
        LIST_EACH (pattern, group->patterns) {
            g_autoptr(GRegex) regex = keywords_regex(*pattern, NULL);
            g_autoptr(GMatchInfo) match = NULL;
            if (!g_regex_match(regex, title, 0, &match))
                continue;
            g_autofree char *found = g_match_info_fetch(match, 0);
            const char *shown = arena_take(arena, text_clip(g_strstrip(found), MAX_QUOTED_BYTES));
            return intent_from_match(&(KeywordMatch){group, {&shown, 1, 1}}, arena);
        }
    }
    return (Intent){0};
}

static Intent match_opening_word(KeywordGroupList types, const char *word, Arena *arena)
{
    return intent_from_match(keywords_match(types, word, arena).items, arena);
}

static GoalType match_weak_type(KeywordGroupList types, const char *word, Arena *arena)
{
    KeywordGroupList weak = {0};
    LIST_EACH (group, types)
        *LIST_PUSH(arena, &weak) = (KeywordGroup){.name = group->name, .words = group->weak_words};
    return match_opening_word(weak, word, arena).type;
}

/* A word such as "Review" may open a bug report as a noun, so it counts only if no symptom is named. */
static Intent classify_title(KeywordGroupList types, const char *title, const char *first_word, Arena *arena)
{
    Intent by_pattern = match_patterns(types, title, arena),
           by_verb = match_opening_word(types, first_word, arena);
    if (by_pattern.type)
        return by_pattern;
    Intent by_symptom =
        intent_from_match(find_match_of_type(keywords_match(types, title, arena), GOAL_DEBUG), arena);
    return by_symptom.type && (!by_verb.type || goal_type_only_reads(by_verb.type)) ? by_symptom : by_verb;
}

Intent intent_read(const Keywords *keywords, const char *text, Arena *arena)
{
    const char *prose = extract_prose(text, arena), *verbs = opening_words(keywords, prose, arena);
    const char *first_word = first_line(verbs, arena);
    Intent intent = classify_title(keywords->types, first_line(prose, arena), first_word, arena);
    const KeywordMatch *change =
        find_match_of_type(keywords_match(keywords->types, verbs, arena), GOAL_IMPLEMENTATION);
    if (!change) {
        intent.weak_type = match_weak_type(keywords->types, first_word, arena);
        return intent;
    }
    Intent by_change = intent_from_match(change, arena);
    if (!intent.type) {
        intent = by_change;
    } else if (goal_type_only_reads(intent.type)) {
        intent.type = intent.type == GOAL_RESEARCH ? GOAL_HYBRID : GOAL_IMPLEMENTATION;
        intent.evidence = arena_printf(arena, "%s and %s", intent.evidence, by_change.evidence);
    }
    intent.change = keywords_quote(change, arena);
    return intent;
}

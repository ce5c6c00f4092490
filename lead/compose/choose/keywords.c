#include "lead/compose/choose/keywords.h"

#include "base/error.h"
#include "base/paths.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/yaml.h"
#include "schemas/names.h"

#define KEYWORDS_FILE "keywords.yaml"

enum {
    MAX_HYPHENATED_PARTS = 4, /* in one keyword */
};

static bool check_names(KeywordGroupList table, const EnumType *type, const Source *source, GError **error)
{
    LIST_EACH (group, table) {
        int value;
        if (!enum_parse(type, group->name, &value, error))
            return source_prefix_error(source, &group->name, group, error);
        group->name = enum_name(type, value);
    }
    return true;
}

GRegex *keywords_regex(const char *pattern, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, &cause);
    if (!regex)
        error_set(error, ERROR_INVALID, "%s", cause->message);
    return regex;
}

static bool check_pattern(const char *const *pattern, const Source *source, GError **error)
{
    g_autoptr(GRegex) regex = keywords_regex(*pattern, error);
    return regex || source_prefix_error(source, pattern, NULL, error);
}

static bool read_tables(const char *path, Keywords *keywords, Arena *arena, GError **error)
{
    Bytes text;
    if (!user_file_read(path, LIMIT_FILE_BYTES, &text, arena, error))
        return false;
    const Source *source = yaml_decode(&KEYWORDS_TYPE, path, text, keywords, arena, error);
    if (!source)
        return false;
    LIST_EACH (domain, keywords->domains)
        if (!domain->role) {
            error_set(error, ERROR_INVALID, "the domain %s needs a `role`, such as engineer", domain->name);
            return source_prefix_error(source, &domain->name, domain, error);
        }
    LIST_EACH (type, keywords->types)
        LIST_EACH (pattern, type->patterns)
            if (!check_pattern(pattern, source, error))
                return false;
    return (!keywords->clause_break || check_pattern(&keywords->clause_break, source, error)) &&
           check_names(keywords->types, &GOAL_TYPE_TYPE, source, error) &&
           check_names(keywords->tiers, &TIER_TYPE, source, error);
}

bool keywords_load(Keywords *keywords, Arena *arena, GError **error)
{
    const char *path = settings_user_path(KEYWORDS_FILE, arena);
    Keywords user_keywords = {0};
    if (!read_tables(arena_take(arena, data_path("keywords/" KEYWORDS_FILE)), keywords, arena, error) ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !read_tables(path, &user_keywords, arena, error)))
        return false;
    keywords->types = user_keywords.types.len ? user_keywords.types : keywords->types;
    keywords->clause_break = user_keywords.clause_break ? user_keywords.clause_break : keywords->clause_break;
    keywords->tiers = user_keywords.tiers.len ? user_keywords.tiers : keywords->tiers;
    keywords->domains = user_keywords.domains.len ? user_keywords.domains : keywords->domains;
    return true;
}

/* Maps each case-folded inflection of a keyword to its line in the group. */
static GHashTable *index_forms(const KeywordGroup *group)
{
    GHashTable *forms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    LIST_EACH (line, group->words) {
        g_auto(GStrv) words = g_strsplit_set(*line, " \t,", -1);
        for (char **word = words; *word; word++)
            g_hash_table_insert(forms, g_utf8_casefold(*word, -1), (void *)line);
    }
    return forms;
}

static bool is_in_word(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return character == '_' || g_unichar_isalnum(character) || g_unichar_ismark(character);
}

static const char *word_end(const char *at)
{
    while (is_in_word(at))
        at = g_utf8_next_char(at);
    return at;
}

static TextList find_group_words(const KeywordGroup *group, const char *text, Arena *arena)
{
    g_autoptr(GHashTable) forms = index_forms(group);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    TextList words = {0};
    for (const char *start = text; *start;) {
        if (!is_in_word(start)) {
            start = g_utf8_next_char(start);
            continue;
        }
        const char *end = word_end(start);
        for (int parts = 0; parts < MAX_HYPHENATED_PARTS; parts++, end = word_end(end + 1)) {
            g_autofree char *folded = g_utf8_casefold(start, end - start);
            void *line = g_hash_table_lookup(forms, folded);
            if (line && g_hash_table_add(seen, line))
                *LIST_PUSH(arena, &words) = arena_copy(arena, start, (size_t)(end - start));
            if (*end != '-' && *end != '\'')
                break;
        }
        start = word_end(start);
    }
    return words;
}

KeywordMatches keywords_match(KeywordGroupList table, const char *text, Arena *arena)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    KeywordMatches matches = {0};
    LIST_EACH (group, table) {
        TextList words = find_group_words(group, valid, arena);
        if (words.len)
            *LIST_PUSH(arena, &matches) = (KeywordMatch){group, words};
    }
    return matches;
}

const KeywordMatch *keywords_found(KeywordMatches matches, const char *group)
{
    LIST_EACH (match, matches)
        if (name_equal(match->group->name, group))
            return match;
    return NULL;
}

const char *keywords_quote(const KeywordMatch *match, Arena *arena)
{
    GString *quoted = g_string_new(NULL);
    LIST_EACH (word, match->words)
        g_string_append_printf(quoted, "%s'%s'", quoted->len ? ", " : "", *word);
    return arena_take(arena, g_string_free(quoted, FALSE));
}

#include "lead/compose/choose/keywords.h"
#include "tests/unit/unit.h"

static Keywords built_in(Arena *arena)
{
    Keywords keywords;
    assert_true(keywords_load(&keywords, arena, NULL));
    return keywords;
}

static const char *matched(KeywordGroupList table, const char *text, const char *group, Arena *arena)
{
    const KeywordMatch *match = keywords_found(keywords_match(table, text, arena), group);
    return match ? keywords_quote(match, arena) : "";
}

TEST(only_whole_words_match)
{
    Keywords keywords = built_in(arena);
    assert_int_equal(keywords_match(keywords.tiers, "address the prefix of fix_it, or fixé", arena).len, 0);
    assert_int_equal(keywords_match(keywords.domains, "build", arena).len, 0);
    assert_string_equal(matched(keywords.domains, "build the (UI).", "frontend", arena), "'UI'");
}

TEST(a_keyword_counts_once_in_any_case_and_inflection)
{
    assert_string_equal(matched(built_in(arena).tiers, "Fixing TESTS, then fix more", "sonnet", arena),
                        "'Fixing', 'TESTS'");
}

TEST(a_hyphen_parts_words_unless_the_keyword_has_it)
{
    Keywords keywords = built_in(arena);
    assert_string_equal(matched(keywords.tiers, "a Cross-System-wide job-", "opus", arena), "'Cross-System'");
    assert_string_equal(matched(keywords.tiers, "cross the system", "opus", arena), "");
    assert_string_equal(matched(keywords.domains, "the rest-api", "backend", arena), "'api'");
}

TEST(groups_come_in_the_order_of_their_table)
{
    KeywordMatches matches = keywords_match(built_in(arena).domains, "docker \xff for pytest", arena);
    assert_int_equal(matches.len, 2);
    assert_string_equal(matches.items[0].group->role, "tester");
    assert_string_equal(matches.items[1].group->name, "ops");
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_words_match),
        cmocka_unit_test(a_keyword_counts_once_in_any_case_and_inflection),
        cmocka_unit_test(a_hyphen_parts_words_unless_the_keyword_has_it),
        cmocka_unit_test(groups_come_in_the_order_of_their_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

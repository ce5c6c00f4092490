#include "schemas/names.h"
#include "tests/unit/unit.h"

static void assert_refused(const char *name, const char *words)
{
    GError *error = NULL;
    assert_false(name_check_for_member(name, &error));
    assert_error(&error, ERROR_INVALID, words);
}

TEST(letters_of_any_one_script_make_a_name)
{
    const char *names[] = {"w", "Back-end_2.x", "équipe", "e\u0301quipe", "команда-1", "開発チーム", "हिन्दी"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_true(name_check_for_member(names[i], NULL));
    assert_true(name_check(repeated(arena, "語", 64), NULL));
}

TEST(a_refusal_says_what_is_wrong)
{
    assert_refused("", "empty");
    assert_refused("-a", "begin with");
    assert_refused("a b", "only letters");
    assert_refused("a/b", "only letters");
    assert_refused("a\u200bb", "only letters");
    assert_refused("a..b", "git");
    assert_refused("a.lock", "git");
    assert_refused("le\u0430d", "two scripts");
    assert_refused(repeated(arena, "a", 65), "64 characters");
}

TEST(a_symbol_is_no_letter_even_if_it_stands_for_some)
{
    assert_refused("x™", "only letters");
}

TEST(a_name_is_short_also_when_spelt_out)
{
    assert_refused(repeated(arena, "\ufdf2", 64), "64 characters");
}

TEST(bytes_that_are_not_utf8_are_refused_and_equal_no_name)
{
    assert_refused("caf\xe9", "UTF-8");
    assert_false(name_equal("caf\xe9", "café"));
}

TEST(reserved_names_are_refused_in_any_spelling)
{
    const char *names[] = {"lead", "Team-Lead", "ALL", "local", "squadbus", "ｌｅａｄ"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_refused(names[i], "reserved");
}

TEST(names_match_without_regard_to_case_or_composition)
{
    assert_true(name_equal("ÉQUIPE", "e\u0301quipe"));
    assert_true(name_equal("Straße", "STRASSE"));
    assert_false(name_equal("equipe", "équipe"));
    assert_false(name_equal(NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_of_any_one_script_make_a_name),
        cmocka_unit_test(a_refusal_says_what_is_wrong),
        cmocka_unit_test(a_symbol_is_no_letter_even_if_it_stands_for_some),
        cmocka_unit_test(a_name_is_short_also_when_spelt_out),
        cmocka_unit_test(bytes_that_are_not_utf8_are_refused_and_equal_no_name),
        cmocka_unit_test(reserved_names_are_refused_in_any_spelling),
        cmocka_unit_test(names_match_without_regard_to_case_or_composition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

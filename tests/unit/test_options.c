#include "base/options.h"
#include "tests/unit/unit.h"

static const Option OPTIONS[] = {
    {"yes", NULL, "Accept", 'y'},
    {"follow", NULL, "Go on", 'f'},
    {"team", "NAME", "Which", 't'},
    {0},
};

#define ARGV(...) ((char *[]){"lead", __VA_ARGS__, NULL})

static Arguments parse(char **argv, Arena *arena)
{
    Arguments arguments;
    assert_true(options_parse(OPTIONS, argv, arena, &arguments, NULL));
    return arguments;
}

static void assert_refused(char **argv, const char *words, Arena *arena)
{
    Arguments arguments;
    GError *error = NULL;
    assert_false(options_parse(OPTIONS, argv, arena, &arguments, &error));
    assert_error(&error, ERROR_INVALID, words);
}

static const char *joined(TextList list, Arena *arena)
{
    const char *text = "";
    LIST_EACH (item, list)
        text = arena_printf(arena, "%s[%s]", text, *item);
    return text;
}

TEST(flags_may_follow_arguments_and_repeat)
{
    Arguments given = parse(ARGV("a", "--team", "x", "", "--team=y=z", "-", "-yt", "", "-t", "w"), arena);
    assert_string_equal(joined(given.words, arena), "[a][][-]");
    assert_string_equal(joined(option_texts(&given, "team"), arena), "[x][y=z][][w]");
    assert_string_equal(option_text(&given, "team"), "w");
    assert_true(option_is_set(&given, "yes") && option_is_set(&given, "team"));
    assert_false(option_is_set(&given, "follow"));
    assert_null(option_text(&given, "undeclared"));
}

TEST(non_ascii_text_passes_in_the_c_locale)
{
    Arguments given = parse(ARGV("語", "--team", "équipe"), arena);
    assert_string_equal(joined(given.words, arena), "[語]");
    assert_string_equal(option_text(&given, "team"), "équipe");
    assert_refused(ARGV("caf\xe9"), "not UTF-8", arena);
}

TEST(nothing_after_two_dashes_is_a_flag)
{
    Arguments given = parse(ARGV("a", "--", "--yes", "--", "-f"), arena);
    assert_string_equal(joined(given.words, arena), "[a]");
    assert_string_equal(joined(given.rest, arena), "[--yes][--][-f]");
    assert_false(option_is_set(&given, "yes"));
}

TEST(a_list_item_is_text_whatever_letters_it_holds)
{
    Arguments given = parse(ARGV("- fix the yard", "b", "--team", "-5"), arena);
    assert_string_equal(joined(given.words, arena), "[- fix the yard][b]");
    assert_string_equal(option_text(&given, "team"), "-5");
    assert_false(option_is_set(&given, "yes") || option_is_set(&given, "follow"));
}

TEST(other_text_that_begins_with_a_dash_is_refused_whole)
{
    assert_refused(ARGV("-funny"), "'-funny'; put `--` before", arena);
    assert_refused(ARGV("--- a title"), "put `--` before", arena);
}

TEST(a_mistake_is_named)
{
    assert_refused(ARGV("--taem=x"), "did you mean --team?", arena);
    assert_refused(ARGV("--unheard-of"), "see --help", arena);
    assert_refused(ARGV("--team", "a", "--team"), "--team needs a value", arena);
    assert_refused(ARGV("--team", "--", "a"), "--team needs a value", arena);
}

TEST(a_switch_is_not_turned_on_by_saying_no)
{
    assert_refused(ARGV("--yes=false"), "--yes takes no value", arena);
}

TEST(an_optional_value_may_be_left_out)
{
    const Option options[] = {{"task", "[NAME]", "Which", 0}, OPTIONS[0], {0}};
    Arguments given;
    assert_true(
        options_parse(options, ARGV("--task", "--yes", "--task", "a", "--task"), arena, &given, NULL));
    assert_string_equal(joined(option_texts(&given, "task"), arena), "[a]");
    assert_true(option_is_set(&given, "yes") && !given.words.len);
}

TEST(help_is_aligned)
{
    assert_made(options_describe(OPTIONS), "  -y, --yes        Accept\n"
                                           "  -f, --follow     Go on\n"
                                           "  -t, --team NAME  Which\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_may_follow_arguments_and_repeat),
        cmocka_unit_test(non_ascii_text_passes_in_the_c_locale),
        cmocka_unit_test(nothing_after_two_dashes_is_a_flag),
        cmocka_unit_test(a_list_item_is_text_whatever_letters_it_holds),
        cmocka_unit_test(other_text_that_begins_with_a_dash_is_refused_whole),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(a_switch_is_not_turned_on_by_saying_no),
        cmocka_unit_test(an_optional_value_may_be_left_out),
        cmocka_unit_test(help_is_aligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/suggest.h"
#include "base/template.h"
#include "base/text.h"
#include "base/text_list.h"
#include "tests/unit/unit.h"

#define RIGHT_TO_LEFT 0x202e

TEST(controls_are_shown_and_not_obeyed)
{
    assert_made(text_for_terminal("a\x1b[2J\tb\r\nc\rd\x7f\xc2\x9b"), "a\\x1b[2J\tb\nc\\x0dd\\x7f\\x9b");
    char override[7] = {0};
    g_unichar_to_utf8(RIGHT_TO_LEFT, override);
    assert_made(text_for_terminal(override), "\\u202e");
    assert_made(text_for_terminal("é\xff"), "é\uFFFD");
}

TEST(a_line_has_no_line_ends)
{
    assert_made(text_for_line(" a \r\n\t b\u2028c\n"), "a b\\u2028c");
    assert_made(text_for_line(" \n"), "");
}

TEST(every_quoted_line_is_marked)
{
    assert_made(text_quote("a\n\nFrom: lead\rb\n", "> "), "> a\n> \n> From: lead\\x0db");
}

TEST(clipping_keeps_characters_whole_and_within_the_limit)
{
    const char *text = "aé語😀b語é";
    for (size_t limit = 0; limit <= strlen(text); limit++) {
        const char *head = arena_take(arena, text_clip(text, limit)), *tail = text_tail(text, limit);
        assert_true(g_utf8_validate(head, -1, NULL) && g_utf8_validate(tail, -1, NULL));
        assert_in_range(strlen(head), 0, limit);
        assert_in_range(strlen(tail), limit - MIN(limit, 3), limit);
    }
    assert_made(text_clip(text, 8), "aé...");
    assert_made(text_clip(text, strlen(text)), text);
}

TEST(random_bytes_become_harmless_text)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 2000; round++) {
        char bytes[24] = {0};
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)g_rand_int_range(random, 1, 256);
        const char *line = arena_take(arena, text_for_line(bytes));
        assert_true(g_utf8_validate(line, -1, NULL));
        for (const char *at = line; *at; at = g_utf8_next_char(at))
            assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    }
}

TEST(an_error_message_is_always_utf8)
{
    GError *error = NULL;
    error_set(&error, ERROR_LIMIT, "cut '%.3s'", "éé");
    assert_error(&error, ERROR_LIMIT, "cut 'é");
}

static char *hint_for(const char *typed)
{
    const char *names[] = {"reviewer", "researcher", "status", "stats"};
    Suggestion nearest = {.typed = typed};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        suggestion_consider(&nearest, names[i]);
    return suggestion_phrase(&nearest);
}

TEST(the_nearest_name_is_suggested_if_it_is_near)
{
    assert_made(hint_for("reseacher"), "; did you mean 'researcher'?");
    assert_made(hint_for("STATSU"), "; did you mean 'status'?");
    assert_made(hint_for("rev"), "; did you mean 'reviewer'?");
    assert_made(hint_for("builder"), "");
    assert_made(hint_for(""), "");
    assert_made(hint_for(repeated(arena, "x", 1 << 20)), "");
}

static char *render(const char *template, GError **error)
{
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(values, "goal", "\\1 {{empty}} é");
    g_hash_table_insert(values, "empty", "");
    return template_render(template, values, error);
}

TEST(a_value_is_put_in_once_and_as_it_is)
{
    assert_made(render("語{{ goal }}{{empty}}!", NULL), "語\\1 {{empty}} é!");
    assert_made(render("{{.Names}} {goal} {{", NULL), "{{.Names}} {goal} {{");
    assert_made(render("", NULL), "");
}

TEST(a_name_without_a_value_is_an_error)
{
    GError *error = NULL;
    assert_null(render("{{empty}} {{gaol}} {{other}}", &error));
    assert_error(&error, ERROR_INVALID, "{{gaol}} has no value; did you mean 'goal'?");
}

TEST(a_tail_keeps_the_last_bytes_and_says_when_it_drops_any)
{
    g_autoptr(GString) tail = g_string_new(NULL);
    assert_false(text_keep_tail(tail, "abcd", 4, 4));
    assert_true(text_keep_tail(tail, "ef", 2, 4));
    assert_string_equal(tail->str, "cdef");
}

TEST(a_list_of_texts_is_filled_searched_and_joined)
{
    TextList list = {0};
    assert_string_equal(text_list_join(arena, list), "");
    text_list_add_all(arena, &list, (const char *[]){"a", "bc", NULL});
    assert_true(text_list_has(list, "bc"));
    assert_false(text_list_has(list, "b"));
    assert_string_equal(text_list_join(arena, list), "a, bc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_are_shown_and_not_obeyed),
        cmocka_unit_test(a_line_has_no_line_ends),
        cmocka_unit_test(every_quoted_line_is_marked),
        cmocka_unit_test(clipping_keeps_characters_whole_and_within_the_limit),
        cmocka_unit_test(random_bytes_become_harmless_text),
        cmocka_unit_test(an_error_message_is_always_utf8),
        cmocka_unit_test(the_nearest_name_is_suggested_if_it_is_near),
        cmocka_unit_test(a_value_is_put_in_once_and_as_it_is),
        cmocka_unit_test(a_name_without_a_value_is_an_error),
        cmocka_unit_test(a_tail_keeps_the_last_bytes_and_says_when_it_drops_any),
        cmocka_unit_test(a_list_of_texts_is_filled_searched_and_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

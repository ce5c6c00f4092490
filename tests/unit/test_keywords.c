#include "lead/compose/choose/intent.h"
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

static void assert_types(GoalType type, const char *const *goals, Arena *arena)
{
    Keywords keywords = built_in(arena);
    for (; *goals; goals++) {
        Intent intent = intent_read(&keywords, *goals, arena);
        if (intent.type != type)
            fail_msg("'%s' has %s", *goals, intent.evidence ? intent.evidence : "no keyword");
    }
}

#define ASSERT_TYPES(type, ...) assert_types(type, (const char *[]){__VA_ARGS__, NULL}, arena)

TEST(a_request_for_a_change_gets_writers_whatever_else_it_mentions)
{
    ASSERT_TYPES(GOAL_IMPLEMENTATION, "Add a retry when the upload fails",
                 "Could you please add a dark mode?", "[cli] Remove the analysis page",
                 "Audit log for admins", "Validate the email at sign-up", "feat: how the cache is keyed",
                 "\uFEFF\r\n UPDATE the guide\r\nIt is wrong", "Review/fix it",
                 "Audit events should name the host");
    ASSERT_TYPES(GOAL_HYBRID, "Why is the start slow? Fix it.", "Compare the caches\n\n- add the faster one",
                 "Is it possible to add a flag?");
}

TEST(a_bug_report_is_known_by_its_tag_or_symptom)
{
    ASSERT_TYPES(GOAL_DEBUG, "Uploads hang", "[BUG] Add button is grey", "Build fails on ARM",
                 "Review page crashes", "Can’t log in", "KeyError in the exporter",
                 "Fix the leak in the pool", "When I save, the title is lost", "Does not start on Windows");
}

TEST(only_a_question_or_a_plain_order_gets_a_team_that_cannot_write)
{
    ASSERT_TYPES(GOAL_RESEARCH, "How does the error handling work?", "Is the cache thread-safe?",
                 "[Question] proxies", "Can you explain the build?", "Investigate the crash");
    ASSERT_TYPES(GOAL_REVIEW, "Review the crash fix", "Please review main..topic", "Check my changes");
    ASSERT_TYPES(GOAL_UNSET, "Check for updates at start", "Windows support?", "Could there be a quiet mode?",
                 "What about a dark mode?", "A page to compare plans", "`review` as an alias",
                 "How-to for plugins", "\xff", "");
}

int main(void)
{
    g_setenv("XDG_CONFIG_HOME", "/nonexistent", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_words_match),
        cmocka_unit_test(a_keyword_counts_once_in_any_case_and_inflection),
        cmocka_unit_test(a_hyphen_parts_words_unless_the_keyword_has_it),
        cmocka_unit_test(groups_come_in_the_order_of_their_table),
        cmocka_unit_test(a_request_for_a_change_gets_writers_whatever_else_it_mentions),
        cmocka_unit_test(a_bug_report_is_known_by_its_tag_or_symptom),
        cmocka_unit_test(only_a_question_or_a_plain_order_gets_a_team_that_cannot_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/text.h"
#include "git/commit_message.h"
#include "tests/unit/unit.h"

#define TEN_WORDS "alpha beta gamma delta epsilon zeta eta theta iota kappa "

TEST(the_subject_is_the_first_sentence_that_says_something)
{
    static const char *const CASES[][2] = {
        {"Add pause", "Add pause"},
        {BOM "\r\n\r\nAdd pause.\r\n\r\nIt was missing.\r\n\r\nRan make.", "Add pause\n\nIt was missing."},
        {"Done.\n\n## Summary of changes\n\n- **Add pause**", "Add pause"},
        {"Task 3 is complete.\n**Summary:** Add pause to a.js. It stops the clock.",
         "Add pause to a.js\n\nIt stops the clock."},
        {"```text\nfeat: add pause\n", "feat: add pause"},
        {"Accept units, e.g. MiB", "Accept units, e.g. MiB"},
        {"__init__.py exports pause_", "__init__.py exports pause_"},
        {"Hide \x1b[2J it", "Hide \\x1b[2J it"},
        {"一時停止を追加", "一時停止を追加"},
        {"Perfect! All 612 tests pass. Here's a summary of what I did:\n\n## Summary\n\nI've added `pause`.\n"
         "It stops the clock.\n\n### Changes\n- a.js",
         "Added `pause`\n\nIt stops the clock."},
        {"You're absolutely right! I renamed it.\n\n**Changes:**\n1. In `f(**a, **b)`\n```\ncode\n```",
         "Renamed it\n\nChanges:\n1. In `f(**a, **b)`"},
        {"## ✅ Implementation complete\n\nThe fix is in place and tested. I made the following changes:\n"
         "1. **Add** pause\n\n## Why\n\nIt was missing.",
         "Add pause\n\nIt was missing."},
        {"Fix working directory lookup", "Fix working directory lookup"},
        {"Make tests pass on Windows", "Make tests pass on Windows"},
        {"Fixes #1\n\nCloses: a/b#2, resolved https://x.example/a/b/issues/3, fix GH-4, see #5, prefix #6",
         "Fixes issue #1\n\nCloses: issue a/b#2, resolved issue https://x.example/a/b/issues/3, fix issue "
         "GH-4, "
         "see #5, prefix #6"},
        {"Add a type for durations, so that " TEN_WORDS,
         "Add a type for durations\n\nAdd a type for durations, so that "
         "alpha beta gamma delta epsilon zeta eta theta iota kappa."},
        {TEN_WORDS "alpha beta gamma delta",
         TEN_WORDS "alpha beta...\n\n" TEN_WORDS "alpha beta gamma delta."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_string_equal(commit_message_from(CASES[i][0], arena), CASES[i][1]);
}

TEST(a_text_that_says_nothing_gives_no_message)
{
    static const char *const CASES[] = {
        NULL,       "",
        " \n\n",    "ok",
        "Done!",    "All done.\n---\na.js\nb.js\n",
        "All done", "Great, the tests now pass. Let me know if you need more."};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_null(commit_message_from(CASES[i], arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_subject_is_the_first_sentence_that_says_something),
        cmocka_unit_test(a_text_that_says_nothing_gives_no_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

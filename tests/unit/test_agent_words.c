/* Reading budgets, prices, globs and the errors of a model's provider. */
#include "base/clock.h"
#include "schemas/budget.h"
#include "schemas/globs.h"
#include "tests/unit/unit.h"
#include "worker-shim/agents/provider_error.h"
#include "worker-shim/worker/read_only_command.h"

static int64_t amount_of(const char *text, bool is_money)
{
    Budget budget = {0};
    assert_true(budget_parse(text, &budget, NULL));
    assert_int_equal(budget.is_money, is_money);
    return budget.amount;
}

TEST(a_budget_is_tokens_or_money)
{
    assert_int_equal(amount_of("2Mtok", false), 2000000);
    assert_int_equal(amount_of(" 1.5 kTokens", false), 1500);
    assert_int_equal(amount_of("0.07USD", true), 70000);
    assert_made(money_format(70000), "0.0700usd");
}

TEST(a_models_price_goes_before_its_agents)
{
    TeamSpec team = {.prices = {(Pair[]){{"codex", "1/10"}, {"big", "2.5/20/0.25"}}, .len = 2}};
    Price price = {0};
    assert_true(price_find(&team, &(MemberSpec){.agent = "codex", .model = "big"}, &price));
    assert_true(price.input == 2.5 && price.output == 20 && price.cached == 0.25);
    assert_true(price_find(&team, &(MemberSpec){.agent = "codex", .model = "small"}, &price));
    assert_true(price.input == 1 && price.cached == 1);
    assert_false(price_find(&team, &(MemberSpec){.agent = "gemini"}, &price));
}

TEST(a_glob_covers_what_it_matches_and_all_below)
{
    static const char *const COVERED[][2] = {
        {"src", "src/a/b.c"}, {"**", "a"},           {"src/**/*.c", "src/a.c"}, {"*/lib", "é/lib/x"},
        {"?.{c,h}", "é.h"},   {"[!a-c].md", "d.md"}, {"a+b(.c", "a+b(.c"},      {"\\*.c", "*.c"},
    };
    static const char *const SPARED[][2] = {
        {"src", "src2/a"},     {"*.c", "src/a.c"}, {"a.c", "abc"},
        {"[!a-c].md", "b.md"}, {"{a", "a"},        {"src/a", "src"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(COVERED); i++)
        assert_true(glob_covers(COVERED[i][0], COVERED[i][1]));
    for (size_t i = 0; i < G_N_ELEMENTS(SPARED); i++)
        assert_false(glob_covers(SPARED[i][0], SPARED[i][1]));
}

TEST(a_providers_error_is_told_by_its_status_or_its_words)
{
    assert_int_equal(provider_error_classify(529, ""), PROVIDER_ERROR_RATE_LIMIT);
    assert_int_equal(provider_error_classify(0, "usageLimitExceeded"), PROVIDER_ERROR_RATE_LIMIT);
    assert_int_equal(provider_error_classify(429, "insufficient_quota"), PROVIDER_ERROR_NO_CREDIT);
    assert_int_equal(provider_error_classify(0, "Quota exceeded. Check your plan and billing details."),
                     PROVIDER_ERROR_NO_CREDIT);
#define OVER_QUOTA "You exceeded your current quota, please check your plan and billing details. "
    assert_int_equal(provider_error_classify(0, OVER_QUOTA "See https://platform.openai.com/docs"),
                     PROVIDER_ERROR_NO_CREDIT);
    assert_int_equal(provider_error_classify(429, OVER_QUOTA "See https://ai.google.dev/gemini-api"),
                     PROVIDER_ERROR_RATE_LIMIT);
    assert_int_equal(provider_error_classify(400, "API key not valid"), PROVIDER_ERROR_LOGIN);
    assert_int_equal(provider_error_classify(403, "OAuth token has been revoked"), PROVIDER_ERROR_LOGIN);
    assert_int_equal(provider_error_classify(400, "prompt is too long: 204290 tokens"), PROVIDER_ERROR_OTHER);
    assert_int_equal(provider_error_wait("Please try again in 1m30s."), 90 * SECOND);
    assert_int_equal(provider_error_wait("Please try again later."), 0);
}

TEST(a_command_only_reads_if_every_part_of_it_does)
{
    static const char *const READING[] = {
        "/bin/bash -lc 'cat README'",
        "/usr/bin/zsh -lc \"sed -n '1,200p' src/a.c\"",
        "cd src && rg -n 'a|b; c' -g '*.c' . | head -20",
        "nl -ba \"my file\" | sed -n 5,9p; ls src/*.c 2>/dev/null",
        "find . -name '*.py' -not -path './x/*'",
        "grep -rn \"foo\\|bar\" .",
    };
    static const char *const OTHERS[] = {
        "",
        "cat a >b",
        "cat a | tee b",
        "cat $(rm x)",
        "cat \"`rm x`\"",
        "cat a & rm x",
        "cat a\nrm x",
        "cat <(rm x)",
        "sed -n '1e rm x' a",
        "sed -n 1p -i a",
        "sed -n '1p\ne rm x' a",
        "sed -n 1p '' -i a",
        "find . -name '\r' -o -delete",
        "find . -name '\u2028' -o -delete",
        "rg -e '\f' --pre=./x a",
        "find . -de'le'te",
        "find . -exec rm '{}' +",
        "rg --pre=./x a",
        "rg a *",
        "rg a --pr?=x",
        "./cat a",
        "X=1 cat a",
        "/bin/bash -lc 'cat a; rm x'",
        "./sh -c 'cat a'",
        "cat 'a",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(READING); i++)
        assert_string_equal(command_only_reads(READING[i]) ? "" : READING[i], "");
    for (size_t i = 0; i < G_N_ELEMENTS(OTHERS); i++)
        assert_string_equal(command_only_reads(OTHERS[i]) ? OTHERS[i] : "none", "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_tokens_or_money),
        cmocka_unit_test(a_models_price_goes_before_its_agents),
        cmocka_unit_test(a_glob_covers_what_it_matches_and_all_below),
        cmocka_unit_test(a_command_only_reads_if_every_part_of_it_does),
        cmocka_unit_test(a_providers_error_is_told_by_its_status_or_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

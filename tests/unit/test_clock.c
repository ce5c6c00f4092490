#include "base/clock.h"
#include "tests/unit/unit.h"

static int64_t parsed(const char *text)
{
    int64_t duration = -1;
    assert_true(duration_parse(text, &duration, NULL));
    return duration;
}

TEST(durations_are_read_in_every_unit)
{
    assert_int_equal(parsed("500ms"), 500);
    assert_int_equal(parsed("30S"), 30000);
    assert_int_equal(parsed("1.5m"), 90000);
    assert_int_equal(parsed("1h30m"), 5400000);
    assert_int_equal(parsed("7d"), 604800000);
    assert_int_equal(parsed("0"), 0);
    assert_int_equal(parsed("0s"), 0);
}

TEST(a_tiny_duration_is_not_taken_for_none)
{
    assert_int_equal(parsed("0.1ms"), 1);
}

TEST(other_texts_are_not_durations)
{
    const char *texts[] = {"", "30", "s", "-1s", "1x", "1h30", "1,5s", "0x10s", "1e3s", "nans", "1.2.3s"};
    GError *error = NULL;
    int64_t duration;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_false(duration_parse(texts[i], &duration, &error));
        assert_error(&error, ERROR_INVALID, "like 500ms");
    }
    assert_false(duration_parse(arena_printf(arena, "%sd", repeated(arena, "9", 400)), &duration, &error));
    assert_error(&error, ERROR_INVALID, "ten years");
}

TEST(a_formatted_duration_reads_back_exactly)
{
    assert_made(duration_format(90 * SECOND), "90s");
    assert_made(duration_format(48 * HOUR), "2d");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const int64_t units[] = {1, SECOND, MINUTE, HOUR};
    for (size_t i = 0; i < 2000; i++) {
        int64_t duration = g_rand_int_range(random, 0, 80000) * units[i % G_N_ELEMENTS(units)];
        assert_int_equal(parsed(arena_take(arena, duration_format(duration))), duration);
    }
}

TEST(times_are_in_utc_whatever_the_zone)
{
    g_setenv("TZ", "JST-9", TRUE);
    assert_made(time_format(951782400007), "2000-02-29T00:00:00.007Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_in_every_unit),
        cmocka_unit_test(a_tiny_duration_is_not_taken_for_none),
        cmocka_unit_test(other_texts_are_not_durations),
        cmocka_unit_test(a_formatted_duration_reads_back_exactly),
        cmocka_unit_test(times_are_in_utc_whatever_the_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

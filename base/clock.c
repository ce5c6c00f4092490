#include "base/clock.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/error.h"

static const struct {
    const char *name;
    int64_t length;
} UNITS[] = {{"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}};

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_boot(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

char *time_format(int64_t time)
{
    time_t seconds = time / SECOND;
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    return g_strdup_printf("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                           utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, (int)(time % SECOND));
}

static int64_t unit_length(const char *name, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++)
        if (strlen(UNITS[i].name) == size && g_ascii_strncasecmp(UNITS[i].name, name, size) == 0)
            return UNITS[i].length;
    return 0;
}

bool duration_parse(const char *text, int64_t *duration, GError **error)
{
    double total = 0;
    const char *at = text;
    /* A bare "0" needs no unit. For any other text, the loop ends at the `break`. */
    while (!g_str_equal(text, "0")) {
        char *unit;
        double count = g_ascii_strtod(at, &unit);
        size_t unit_size = strcspn(unit, "0123456789");
        int64_t length = unit_length(unit, unit_size);
        if (!g_ascii_isdigit(*at) || unit != at + strspn(at, "0123456789.") || !length)
            return fail(error, ERROR_INVALID, "'%s' is not a duration; write it like 500ms, 30s, 5m or 2h",
                        text);
        total += count * (double)length;
        at = unit + unit_size;
        if (!*at)
            break;
    }
    if (total > (double)LONGEST_DURATION)
        return fail(error, ERROR_INVALID, "'%s' is longer than the limit of ten years", text);
    /* Zero often means "no limit", so a very short duration must not be rounded down to it. */
    *duration = MAX((int64_t)(2 * total + 1) / 2, total > 0);
    return true;
}

char *duration_format(int64_t duration)
{
    if (!duration)
        return g_strdup("0s");
    size_t unit = 0;
    while (duration % UNITS[unit].length)
        unit++;
    return g_strdup_printf("%" PRId64 "%s", duration / UNITS[unit].length, UNITS[unit].name);
}

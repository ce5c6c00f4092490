#include "lead/core/describe.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"

static char *format_two_units(int64_t duration, int64_t large, char large_name, int64_t small,
                              char small_name)
{
    int whole = (int)(duration / large), rest = (int)(duration % large / small);
    return rest ? g_strdup_printf("%d%c %d%c", whole, large_name, rest, small_name)
                : g_strdup_printf("%d%c", whole, large_name);
}

char *span_describe(int64_t duration)
{
    if (duration < SECOND)
        return g_strdup_printf("%dms", (int)MAX(duration, 0));
    if (duration < 10 * SECOND)
        return g_strdup_printf("%d.%ds", (int)(duration / SECOND), (int)(duration % SECOND / 100));
    if (duration < MINUTE)
        return g_strdup_printf("%ds", (int)(duration / SECOND));
    if (duration < HOUR)
        return format_two_units(duration, MINUTE, 'm', SECOND, 's');
    return duration < DAY ? format_two_units(duration, HOUR, 'h', MINUTE, 'm')
                          : format_two_units(duration, DAY, 'd', HOUR, 'h');
}

char *age_describe(int64_t time)
{
    int64_t age = clock_wall() - time;
    if (age < SECOND)
        return g_strdup("just now");
    int64_t unit = age < MINUTE ? SECOND : age < HOUR ? MINUTE : age < DAY ? HOUR : DAY;
    g_autofree char *rounded = duration_format(age - age % unit);
    return g_strconcat(rounded, " ago", NULL);
}

/* GLib's local times would look for the time zone's file on every call. */
char *moment_describe(int64_t time)
{
    struct tm then = {0}, now = {0};
    char text[sizeof "2000-01-01 00:00:00"] = "";
    localtime_r(&(time_t){time / SECOND}, &then);
    localtime_r(&(time_t){clock_wall() / SECOND}, &now);
    bool today = then.tm_year == now.tm_year && then.tm_yday == now.tm_yday;
    return g_strndup(text, strftime(text, sizeof text, today ? "%T" : "%F %T", &then));
}

char *count_describe(int64_t count, const char *noun)
{
    return g_strdup_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

char *texts_describe(TextList texts, const char *separator, size_t max_shown)
{
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < MIN(texts.len, max_shown); i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", texts.items[i]);
    if (texts.len > max_shown)
        g_string_append_printf(joined, " and %zu more", texts.len - max_shown);
    return g_string_free(joined, FALSE);
}

char *task_counts_describe(const TaskCounts *counts)
{
    if (!counts->tasks)
        return g_strdup("none");
    const struct {
        int64_t count;
        const char *words;
    } parts[] = {
        {counts->in_progress, "in progress"},
        {counts->pending - counts->stuck, "pending"},
        {counts->stuck, "stuck"},
        {counts->failed, "failed"},
        {counts->cancelled, "cancelled"},
        {counts->deferred, "deferred"},
    };
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of %" PRId64 " completed", counts->completed, counts->tasks);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].count)
            g_string_append_printf(text, ", %" PRId64 " %s", parts[i].count, parts[i].words);
    return g_string_free(text, FALSE);
}

#include "lead/render/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

struct Listing {
    Screen *screen;
    const RecordFormat *view;
    Table *table;
    size_t count;
};

Listing *listing_new(Screen *screen, const RecordFormat *view)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){screen, view, view->columns ? table_new(screen, view->columns) : NULL, 0};
    return listing;
}

void listing_add(Listing *listing, const void *record)
{
    if (listing->screen->json) {
        g_autoptr(json_t) json = json_encode(listing->view->type, record);
        g_autofree char *text = json_print(json, listing->screen->width > 0);
        printf("%s\n%s", listing->count ? "," : "[", text);
        listing->screen->has_document = true;
    } else if (listing->table) {
        listing->view->add_row(listing->table, record);
    } else {
        if (listing->count)
            putchar('\n');
        listing->view->print_block(listing->screen, record);
    }
    listing->count++;
}

void listing_end(Listing *listing, const char *if_empty)
{
    if (listing->screen->json && listing->count)
        puts("\n]");
    else if (listing->screen->json)
        screen_document(listing->screen, json_array());
    else if (!listing->count && if_empty)
        screen_say(listing->screen, "%s", if_empty);
    else if (listing->table)
        table_print(listing->table);
}

void listing_free(Listing *listing)
{
    g_clear_pointer(&listing->table, table_free);
    g_free(listing);
}

void screen_list(Screen *screen, const RecordFormat *view, const void *list, const char *if_empty)
{
    AnyList records;
    memcpy(&records, list, sizeof records);
    g_autoptr(Listing) listing = listing_new(screen, view);
    for (size_t i = 0; i < records.len; i++)
        listing_add(listing, (const char *)records.items + i * view->type->size);
    listing_end(listing, if_empty);
}

void screen_outcome(Screen *screen, const RecordType *type, const void *record, const char *format, ...)
{
    if (screen->json) {
        screen_document(screen, json_encode(type, record));
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    screen_say(screen, "%s", line);
}

static char *in_two_units(int64_t duration, int64_t large, char large_name, int64_t small, char small_name)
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
        return in_two_units(duration, MINUTE, 'm', SECOND, 's');
    return duration < DAY ? in_two_units(duration, HOUR, 'h', MINUTE, 'm')
                          : in_two_units(duration, DAY, 'd', HOUR, 'h');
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

char *moment_describe(int64_t time)
{
    g_autoptr(GDateTime) then = g_date_time_new_from_unix_local(time / SECOND);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    bool today = g_date_time_get_year(then) == g_date_time_get_year(now) &&
                 g_date_time_get_day_of_year(then) == g_date_time_get_day_of_year(now);
    return g_date_time_format(then, today ? "%T" : "%F %T");
}

char *count_describe(int64_t count, const char *noun)
{
    return g_strdup_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

char *texts_describe(TextList texts, const char *separator, size_t most)
{
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < MIN(texts.len, most); i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", texts.items[i]);
    if (texts.len > most)
        g_string_append_printf(joined, " and %zu more", texts.len - most);
    return g_string_free(joined, FALSE);
}

#include "lead/render/listing.h"

#include "base/text.h"

#include <string.h>

struct Listing {
    Screen *screen;
    const RecordFormat *format;
    Table *table;
    size_t count;
};

Listing *listing_new(Screen *screen, const RecordFormat *format)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){screen, format, format->columns ? table_new(screen, format->columns) : NULL, 0};
    return listing;
}

void listing_add(Listing *listing, const void *record)
{
    if (listing->screen->json) {
        g_autoptr(json_t) json = json_encode(listing->format->type, record);
        g_autofree char *text = json_print(json, listing->screen->width > 0);
        fprintf(listing->screen->out, "%s\n%s", listing->count ? "," : "[", text);
        listing->screen->has_document = true;
    } else if (listing->table) {
        listing->format->add_row(listing->table, record);
    } else {
        if (listing->count)
            fputc('\n', listing->screen->out);
        listing->format->print_block(listing->screen, record);
    }
    listing->count++;
}

void listing_end(Listing *listing, const char *if_empty)
{
    if (listing->screen->json && listing->count)
        fputs("\n]\n", listing->screen->out);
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

void screen_list(Screen *screen, const RecordFormat *format, const void *list, const char *if_empty)
{
    AnyList records;
    memcpy(&records, list, sizeof records);
    g_autoptr(Listing) listing = listing_new(screen, format);
    for (size_t i = 0; i < records.len; i++)
        listing_add(listing, (const char *)records.items + i * format->type->size);
    listing_end(listing, if_empty);
}

void screen_outcome(Screen *screen, const RecordType *type, const void *record, const char *format, ...)
{
    if (screen->json) {
        screen_document(screen, json_encode(type, record));
        return;
    }
    g_autofree char *line = FORMAT_VARARGS(format);
    screen_say(screen, "%s", line);
}

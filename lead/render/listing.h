/* Printing records for a person or, under --json, for a script. */
#pragma once

#include "lead/core/describe.h"
#include "lead/render/table.h"

/* How a list shows one kind of record: as a row under `columns`, or else as a block of lines. */
typedef struct {
    const RecordType *type;
    const Column *columns;
    void (*add_row)(Table *table, const void *record);
    void (*print_block)(const Screen *screen, const void *record);
} RecordFormat;

/* A table, or a JSON array, that is printed as it grows. */
typedef struct Listing Listing;

Listing *listing_new(Screen *screen, const RecordFormat *format);
void listing_add(Listing *listing, const void *record);
/* If nothing was added, `if_empty` is printed, except under --json. It may be NULL. */
void listing_end(Listing *listing, const char *if_empty);
/* A JSON array that was not ended stays unclosed, so that nobody takes it for the whole list. */
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Prints a whole LIST_OF the format's records. */
void screen_list(Screen *screen, const RecordFormat *format, const void *list, const char *if_empty);
/* Prints what a command made or changed: the record under --json, else this line. */
void screen_outcome(Screen *screen, const RecordType *type, const void *record, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Writing a page from the parts in data/report/parts.html. Every value is escaped. */
#pragma once

#include "lead/ops/report.h"
#include "lead/render/screen.h"

typedef struct Page Page;

/* The page lives in the arena, and must be closed with page_close. */
Page *page_open(FILE *out, Arena *arena, GError **error);
/* Fails if any part could not be written. */
bool page_close(Page *page, GError **error);

/* Takes a part's name, then pairs of a variable's name and its value. A NULL value is written as empty. */
#define PAGE_PUT(page, ...) page_put(page, (const char *const[]){__VA_ARGS__, NULL})
void page_put(Page *page, const char *const *part_and_values);
void page_put_style_sheet(Page *page);

/* These return texts that are valid until the next part is written. */
const char *page_text(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Takes ownership of `text`. */
const char *page_adopt_text(Page *page, char *text);
const char *page_number(Page *page, int64_t number);
/* Returns the text, or just its head and tail if it is longer than `max_bytes`. */
const char *page_excerpt(Page *page, const char *text, size_t max_bytes);

/* Returns the CSS class that gives a style's colour. */
const char *page_css_class(Style style);

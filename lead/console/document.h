/* Text that is wrapped to its pane and can be scrolled. Control characters are escaped as text is added. */
#pragma once

#include "lead/console/keyboard.h"
#include "lead/console/paint.h"

typedef struct Document Document;

/* A document that `follows` stays at its end unless the reader scrolls away, and drops its oldest lines. */
Document *document_new(bool follows);
void document_free(Document *document);
/* `keep_place` keeps the scroll position, for a new version of the same text. */
void document_clear(Document *document, bool keep_place);

/* Adds whole lines. `mark` begins every row, so that an agent's text cannot imitate the console's own. */
void document_add(Document *document, const char *mark, Style style, const char *text);
/* The same, but the next call continues the last line if the text does not end with a newline. */
void document_append(Document *document, const char *mark, Style style, const char *text);
/* Adds a label and one line of text, unless the text is NULL or empty. */
void document_add_field(Document *document, const char *label, Style style, const char *text);
/* Adds a title and a quoted text, unless the text is NULL or empty. */
void document_add_section(Document *document, const char *title, const char *text);
void document_add_gap(Document *document);
const char *document_quote_mark(void);
bool document_is_empty(const Document *document);

/* The number of rows that the document takes at this width. */
int document_height(Document *document, int width);
void document_draw(Document *document, Area area);
/* Whether the last row was visible when the document was last drawn. */
bool document_shows_end(const Document *document);
/* Returns a text such as "12 more below", or NULL. The caller frees it. */
char *document_scroll_hint(const Document *document);

/* Handles the arrows, page keys, Home and End. Returns false for any other key. */
bool document_scroll(Document *document, int key);
/* Scrolls to the next row that contains the text, and highlights the text. Returns false if no row does. */
bool document_find(Document *document, const char *text);
/* Whether `text`, which may be NULL, contains the query, ignoring case. */
bool text_matches_query(const char *text, const char *query);

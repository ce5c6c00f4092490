/* Text that is wrapped to its pane, and scrolled. Foreign text is made harmless as it is added. */
#pragma once

#include "lead/console/keyboard.h"
#include "lead/console/paint.h"

typedef struct Document Document;

/* One that `follows` shows its end, unless the reader has scrolled away, and forgets its oldest lines. */
Document *document_new(bool follows);
void document_free(Document *document);
/* With `keep_place`, the reader stays where they are, as for a new version of the same text. */
void document_clear(Document *document, bool keep_place);

/* Whole lines. `mark` stands before every row, so that the text cannot pass for what surrounds it. */
void document_add(Document *document, const char *mark, Style style, const char *text);
/* The same, but the next call goes on in the last line unless that has ended. */
void document_stream(Document *document, const char *mark, Style style, const char *text);
/* One line after a label, unless the text is NULL or empty. */
void document_fact(Document *document, const char *label, Style style, const char *text);
/* A title and a quoted text, unless that is NULL or empty. */
void document_section(Document *document, const char *title, const char *text);
void document_gap(Document *document);
const char *document_quote_mark(void);
bool document_is_empty(const Document *document);

/* The rows that it takes at this width. */
int document_height(Document *document, int width);
void document_draw(Document *document, Area area);
/* As it was last drawn. */
bool document_shows_end(const Document *document);
/* "12 more below", or NULL. The caller frees it. */
char *document_remark(const Document *document);

/* For the arrows, pages, Home and End. Returns whether it was one of them. */
bool document_scroll(Document *document, int key);
/* Goes to the next row that has the text, which is from then on highlighted. Returns whether there is one. */
bool document_find(Document *document, const char *text);
/* Without regard to case. `text` may be NULL. */
bool text_mentions(const char *text, const char *sought);

/* Where renderers write: a stream, with its width and whether it takes colours or JSON. */
#pragma once

#include <stdio.h>

#include "schemas/codec/json.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_ACTIVE,
    STYLE_WARNING,
    STYLE_BAD,
} Style;

/* A labelled line. Its texts are harmless to a terminal, and each is on one line. */
typedef struct {
    const char *label;
    Style style; /* of the label */
    const char *text;
    const char *command; /* after the text; may be NULL */
} SummaryLine;

typedef LIST_OF(SummaryLine) Summary;

typedef struct {
    FILE *out;
    bool json;
    bool colour;
    size_t width;      /* of the terminal; 0 if there is none */
    bool has_document; /* the one JSON document has begun, so an error must go to standard error */
} Screen;

Screen screen_open(FILE *out, bool json);
/* Flushes the output of a command. It fails if any write so far has failed. */
bool screen_flush(const Screen *screen, GError **error);

/* Writes the text as it is, so untrusted text must be escaped with base/text.h first. */
void screen_put(const Screen *screen, Style style, const char *text);
/* Prints an empty line, and then the title. */
void screen_heading(const Screen *screen, const char *title);
/* Prints one line, escaped for a terminal. Under --json it prints nothing. */
void screen_say(const Screen *screen, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Prints untrusted text, escaped for a terminal, with a mark before each line. */
void screen_quote(const Screen *screen, const char *text);
/* Prints a file's content or a program's output: escaped for a terminal, and otherwise unchanged. */
void screen_content(const Screen *screen, const char *text);
/* Prints a remark on standard error, escaped for a terminal. */
void screen_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These print the command's one JSON document, or one line of a stream. Both take over the reference. */
void screen_document(Screen *screen, json_t *json);
void screen_line(const Screen *screen, json_t *json);

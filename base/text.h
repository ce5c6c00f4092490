/* Testing and cutting text, and making untrusted text safe to show. The caller frees each `char *` result. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The byte order mark, which some editors put at the start of a UTF-8 file. */
#define BOM "\xef\xbb\xbf"

/*
 * Returns the size of the BOM at the start of the text, or 0. For a NUL-terminated text, `size` may be
 * SIZE_MAX.
 */
static inline size_t text_bom_size(const char *text, size_t size)
{
    return size >= strlen(BOM) && !strncmp(text, BOM, strlen(BOM)) ? strlen(BOM) : 0;
}

static inline bool text_is_empty(const char *text)
{
    return !text || !*text;
}

/* A qsort comparison for an array of texts. */
static inline int text_compare(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

/* Shows control characters and bidirectional overrides as \x1b or \u202e. Keeps tabs and line ends. */
char *text_for_terminal(const char *text);
/* Like text_for_terminal, but on one line: each run of white space becomes one space. */
char *text_for_line(const char *text);
/* Puts `mark` before every line, so that the text cannot pass for what surrounds it. */
char *text_quote(const char *text, const char *mark);

/* Whether the bytes are UTF-8, and hold no NUL. */
bool text_is_valid(const char *text, size_t size);
/* Returns at most `max_bytes` bytes, cut between characters, with "..." at the end if anything was cut. */
char *text_clip(const char *text, size_t max_bytes);
/* Returns a pointer to the last `max_bytes` bytes or fewer of `text`, at the start of a character. */
const char *text_tail(const char *text, size_t max_bytes);
/* Appends the bytes, and keeps only the last `max_bytes` of `tail`. Returns whether it dropped anything. */
bool text_keep_tail(GString *tail, const char *bytes, size_t size, size_t max_bytes);

/* Whether an environment variable's value means "on". NULL, "", 0, false, no and off do not. */
bool text_is_on(const char *value);

/* In a function whose `...` follows `format`, gives the formatted text, which the caller frees. */
#define FORMAT_VARARGS(format)                                                                               \
    ({                                                                                                       \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        char *formatted_text = g_strdup_vprintf(format, arguments);                                          \
        va_end(arguments);                                                                                   \
        formatted_text;                                                                                      \
    })

/* Measuring, cutting and wrapping text by the columns of a terminal. */
#pragma once

#include <stddef.h>

/* The columns that a text takes on a terminal. */
size_t text_width(const char *text);
/*
 * Cuts the text to `width` columns, with "..." at the end if anything was cut. The caller frees the result.
 */
char *text_fit(const char *text, size_t width);
/* Returns the size in bytes of the first line when the text is wrapped to `width`, at a space if possible. */
size_t text_first_line(const char *text, size_t width);

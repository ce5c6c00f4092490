/* Measuring, cutting and wrapping text by the columns of a terminal. */
#pragma once

#include <stddef.h>

/* The columns that a text takes on a terminal. */
size_t text_width(const char *text);
/* At most this many columns, with "..." at the end if anything was cut. The caller frees it. */
char *text_fit(const char *text, size_t width);
/* The bytes of the first line when it is wrapped to this many columns, at a space if there is one. */
size_t text_first_line(const char *text, size_t width);

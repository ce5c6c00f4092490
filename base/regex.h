/* Regular expressions for code that uses the same few patterns on many texts. */
#pragma once

#include <glib.h>

/* Like g_regex_new, but compiles a recently used pattern only once. Returns NULL for a bad pattern. */
GRegex *regex_cached(const char *pattern, GRegexCompileFlags flags);

/* Text with {{name}} placeholders. Substituted values are never expanded again. */
#pragma once

#include <glib.h>

/* `values` maps names to texts. A name that it lacks is an error that suggests the nearest one. */
char *template_render(const char *template, GHashTable *values, GError **error);
/*
 * Use this for a user's template. It stops with ERROR_LIMIT as soon as the text has more than `limit` bytes.
 */
char *template_render_within(const char *template, GHashTable *values, size_t limit, GError **error);
/* Returns a template that renders as exactly this text. In a template, `{{{{` stands for `{{`. */
char *template_escape(const char *text);

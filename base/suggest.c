#include "base/suggest.h"

#include <glib.h>
#include <string.h>

enum {
    MAX_COMPARED_BYTES = 256,
};

/* Counts the edits that turn one text into the other. Swapping two adjacent characters is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t width = strlen(b) + 1, height = strlen(a) + 1;
    g_autofree size_t *cost = g_new0(size_t, width * height);
    for (size_t i = 0; i < height; i++) {
        for (size_t j = 0; j < width; j++) {
            size_t *cell = &cost[i * width + j];
            if (!i || !j) {
                *cell = i + j;
                continue;
            }
            *cell = MIN(cell[-1], *(cell - width)) + 1;
            *cell = MIN(*cell, *(cell - width - 1) + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                *cell = MIN(*cell, *(cell - 2 * width - 2) + 1);
        }
    }
    return cost[width * height - 1];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->typed);
    if (length > MAX_COMPARED_BYTES || strlen(candidate) > MAX_COMPARED_BYTES)
        return;
    g_autofree char *typed = g_ascii_strdown(suggestion->typed, -1);
    g_autofree char *known = g_ascii_strdown(candidate, -1);
    size_t distance = edit_distance(typed, known);
    /* About one edit in three characters is allowed. Three or more characters may also be an abbreviation. */
    gboolean is_near =
        distance <= MAX(1, (length + 1) / 3) || (length >= 3 && g_str_has_prefix(known, typed));
    if (is_near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

char *suggestion_phrase(const Suggestion *suggestion)
{
    return suggestion->best ? g_strdup_printf("; did you mean '%s'?", suggestion->best) : g_strdup("");
}

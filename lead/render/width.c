#include "lead/render/width.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    ZERO_WIDTH_JOINER = 0x200d,
    EMOJI_PRESENTATION = 0xfe0f,
    FIRST_SKIN_TONE = 0x1f3fb,
    LAST_SKIN_TONE = 0x1f3ff,
};

/* Steps over one character and all that is drawn with it, and returns their columns. */
static size_t advance_glyph(const char **at)
{
    size_t width = g_unichar_iswide(g_utf8_get_char(*at)) ? 2 : !g_unichar_iszerowidth(g_utf8_get_char(*at));
    bool joined = false;
    for (*at = g_utf8_next_char(*at); (guchar)(*at)[0] > 0x7f; *at = g_utf8_next_char(*at)) {
        gunichar letter = g_utf8_get_char(*at);
        bool is_skin_tone = width == 2 && letter >= FIRST_SKIN_TONE && letter <= LAST_SKIN_TONE;
        if (!joined && !is_skin_tone && !g_unichar_iszerowidth(letter))
            break;
        width = letter == EMOJI_PRESENTATION ? 2 : width;
        joined = width == 2 && letter == ZERO_WIDTH_JOINER;
    }
    return width;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += advance_glyph(&text);
    return width;
}

char *text_fit(const char *text, size_t width)
{
    const char *at = text, *kept = text;
    for (size_t used = 0; *at;) {
        used += advance_glyph(&at);
        if (used > width)
            return g_strdup_printf("%.*s%.*s", (int)(kept - text), text, (int)MIN(width, 3), "...");
        if (used + strlen("...") <= width)
            kept = at;
    }
    return g_strdup(text);
}

size_t text_first_line(const char *text, size_t width)
{
    const char *at = text, *last_space = NULL;
    for (size_t used = 0; *at;) {
        const char *glyph = at;
        last_space = *glyph == ' ' && glyph > text ? glyph : last_space;
        used += advance_glyph(&at);
        if (used > width && glyph > text)
            return (size_t)((last_space ? last_space : glyph) - text);
    }
    return (size_t)(at - text);
}

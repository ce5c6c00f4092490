#include "base/text.h"

#include <stdint.h>

static bool is_bidi_control(gunichar character)
{
    return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

static bool is_utf8_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* U+2028 and U+2029 are Unicode's line and paragraph separators. */
static void append_visible(GString *out, gunichar character)
{
    if (character >= ' ' && character <= '~')
        g_string_append_c(out, (char)character);
    else if (g_unichar_iscntrl(character))
        g_string_append_printf(out, "\\x%02x", character);
    else if (is_bidi_control(character) || character == 0x2028 || character == 0x2029)
        g_string_append_printf(out, "\\u%04x", character);
    else
        g_string_append_unichar(out, character);
}

char *text_for_terminal(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        if (*at == '\n' || *at == '\t')
            g_string_append_c(out, *at);
        else if (at[0] != '\r' || at[1] != '\n')
            append_visible(out, g_utf8_get_char(at));
    }
    return g_string_free(out, FALSE);
}

char *text_for_line(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    bool in_gap = false;
    for (const char *at = g_strstrip(valid); *at; at = g_utf8_next_char(at)) {
        bool space = g_ascii_isspace(*at);
        if (!space)
            append_visible(out, g_utf8_get_char(at));
        else if (!in_gap)
            g_string_append_c(out, ' ');
        in_gap = space;
    }
    return g_string_free(out, FALSE);
}

char *text_quote(const char *text, const char *mark)
{
    g_autofree char *plain = text_for_terminal(text);
    GString *out = g_string_new(mark);
    for (const char *at = g_strchomp(plain); *at; at++) {
        g_string_append_c(out, *at);
        if (*at == '\n')
            g_string_append(out, mark);
    }
    return g_string_free(out, FALSE);
}

/* GLib checks one byte at a time, so leading ASCII is first skipped in blocks. */
bool text_is_valid(const char *text, size_t size)
{
    typedef signed char Block __attribute__((vector_size(16)));
    size_t at = 0;
    for (Block block; at + sizeof block <= size; at += sizeof block) {
        uint64_t halves[2];
        memcpy(&block, text + at, sizeof block);
        block = block <= 0;
        memcpy(halves, &block, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    while (at < size && (signed char)text[at] > 0)
        at++;
    return at == size || g_utf8_validate_len(text + at, size - at, NULL);
}

char *text_clip(const char *text, size_t max_bytes)
{
    if (strnlen(text, max_bytes + 1) <= max_bytes)
        return g_strdup(text);
    size_t dots = MIN(max_bytes, strlen("...")), kept = max_bytes - dots;
    while (kept && is_utf8_continuation(text[kept]))
        kept--;
    return g_strdup_printf("%.*s%.*s", (int)kept, text, (int)dots, "...");
}

const char *text_tail(const char *text, size_t max_bytes)
{
    size_t size = strlen(text);
    const char *tail = text + size - MIN(size, max_bytes);
    while (is_utf8_continuation(*tail))
        tail++;
    return tail;
}

bool text_keep_tail(GString *tail, const char *bytes, size_t size, size_t max_bytes)
{
    g_string_append_len(tail, bytes, (gssize)size);
    if (tail->len <= max_bytes)
        return false;
    g_string_erase(tail, 0, (gssize)(tail->len - max_bytes));
    return true;
}

bool text_is_on(const char *value)
{
    return !text_is_empty(value) &&
           !g_regex_match_simple("^(0|false|no|off)$", value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

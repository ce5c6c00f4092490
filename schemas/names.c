#include "schemas/names.h"

#include <string.h>

#include "base/error.h"
#include "schemas/types.h"

enum {
    MAX_UTF8_CHAR_BYTES = 4,
};

/* Japanese and Korean are each written in several scripts at once. */
static GUnicodeScript writing_system(gunichar character)
{
    GUnicodeScript script = g_unichar_get_script(character);
    bool east_asian = script == G_UNICODE_SCRIPT_HIRAGANA || script == G_UNICODE_SCRIPT_KATAKANA ||
                      script == G_UNICODE_SCRIPT_HANGUL || script == G_UNICODE_SCRIPT_BOPOMOFO;
    return east_asian ? G_UNICODE_SCRIPT_HAN : script;
}

static const char *find_flaw(const char *name, GNormalizeMode form)
{
    GUnicodeScript name_script = G_UNICODE_SCRIPT_COMMON;
    g_autofree char *composed = g_utf8_normalize(name, -1, form);
    for (const char *at = composed; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        GUnicodeScript script = writing_system(character);
        bool spelling_mark =
            g_unichar_ismark(character) && script != G_UNICODE_SCRIPT_INHERITED && at != composed;
        if (!g_unichar_isalnum(character) && !spelling_mark && !strchr("-_.", *at))
            return "it may hold only letters, digits, '-', '_' and '.'";
        if (script == G_UNICODE_SCRIPT_COMMON)
            continue;
        if (name_script != G_UNICODE_SCRIPT_COMMON && name_script != script)
            return "it mixes the letters of two scripts";
        name_script = script;
    }
    if (strchr("-.", name[0]))
        return "it may not be empty, or begin with '-' or '.'";
    if (strstr(name, "..") || g_str_has_suffix(name, ".") || g_str_has_suffix(name, ".lock"))
        return "git could not use it in the name of a branch";
    return NULL;
}

/* NFKC can expand one character into several, and the folded name must fit in a key of the store. */
static bool is_too_long(const char *name)
{
    if (g_utf8_strlen(name, -1) > LIMIT_NAME_CHARS)
        return true;
    g_autofree char *expanded = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    return g_utf8_strlen(expanded, -1) > LIMIT_NAME_CHARS;
}

bool name_check(const char *name, GError **error)
{
    if (!g_utf8_validate(name, -1, NULL))
        return fail(error, ERROR_INVALID, "a name must be UTF-8 text");
    if (is_too_long(name))
        return fail(error, ERROR_INVALID, "a name is limited to %d characters", (int)LIMIT_NAME_CHARS);
    /* The name must be valid both as it is shown (NFC) and as it is compared (NFKC). */
    const char *flaw = find_flaw(name, G_NORMALIZE_NFC);
    if (!flaw)
        flaw = find_flaw(name, G_NORMALIZE_NFKC);
    return !flaw || fail(error, ERROR_INVALID, "'%s' cannot be a name: %s", name, flaw);
}

static bool refuse_reserved(const char *name, GError **error)
{
    return fail(error, ERROR_INVALID, "the name '%s' is reserved; choose another", name);
}

bool name_check_unreserved(const char *name, GError **error)
{
    if (name_is_lead(name) || name_equal(name, "all") || name_equal(name, "local"))
        return refuse_reserved(name, error);
    return name_check(name, error);
}

bool name_check_for_member(const char *name, GError **error)
{
    return name_equal(name, SYSTEM_NAME) ? refuse_reserved(name, error) : name_check_unreserved(name, error);
}

char *name_fold(const char *name)
{
    /*
     * Text that cannot be a name is not normalised, because that fails on bad bytes and can take quadratic
     * time.
     */
    if (g_str_is_ascii(name) || strlen(name) > MAX_UTF8_CHAR_BYTES * LIMIT_NAME_CHARS ||
        !g_utf8_validate(name, -1, NULL))
        return g_ascii_strdown(name, -1);
    g_autofree char *composed = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    return g_utf8_casefold(composed, -1);
}

bool name_equal(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    if (g_str_is_ascii(a) && g_str_is_ascii(b))
        return g_ascii_strcasecmp(a, b) == 0;
    g_autofree char *first = name_fold(a), *second = name_fold(b);
    return g_str_equal(first, second);
}

bool name_is_lead(const char *name)
{
    return name_equal(name, LEAD_NAME) || name_equal(name, "team-lead");
}

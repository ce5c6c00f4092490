#include "schemas/globs.h"

#include <string.h>

#include "base/error.h"
#include "base/regex.h"

bool glob_check(const char *glob, GError **error)
{
    g_auto(GStrv) segments = g_strsplit(glob, "/", -1);
    if (!*glob || *glob == '/' || g_strv_contains((const char *const *)segments, ".."))
        return fail(error, ERROR_INVALID, "'%.200s' is not a path within the workspace, such as src/*.c",
                    glob);
    return true;
}

/* Appends one wildcard or character of a glob as a regular expression. Returns the rest of the glob. */
static const char *translate_token(const char *at, GString *pattern, int *brace_depth)
{
    const char *class_end = *at == '[' && at[1] ? strchr(at + 2, ']') : NULL;
    if (g_str_has_prefix(at, "**")) {
        g_string_append(pattern, at[2] == '/' ? "(?:.*/)?" : ".*");
        return at + 2 + (at[2] == '/');
    }
    if (class_end) {
        g_string_append(pattern, at[1] == '!' ? "[^" : "[");
        at += at[1] == '!' ? 2 : 1;
        g_string_append_len(pattern, at, class_end + 1 - at);
        return class_end + 1;
    }
    if (*at == '*' || *at == '?') {
        g_string_append(pattern, *at == '*' ? "[^/]*" : "[^/]");
    } else if (*at == '{' || (*brace_depth && (*at == ',' || *at == '}'))) {
        *brace_depth += (*at == '{') - (*at == '}');
        g_string_append(pattern, *at == '{' ? "(?:" : *at == ',' ? "|" : ")");
    } else {
        at += *at == '\\' && at[1];
        if (g_ascii_ispunct(*at))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *at);
    }
    return at + 1;
}

bool glob_covers(const char *glob, const char *path)
{
    /*
     * The glob is first compared literally, because a file name such as `[id].tsx` can look like a pattern.
     */
    if (g_str_has_prefix(path, glob) && (path[strlen(glob)] == '/' || !path[strlen(glob)]))
        return true;
    g_autoptr(GString) pattern = g_string_new("^(?:");
    int brace_depth = 0;
    for (const char *at = glob; *at;)
        at = translate_token(at, pattern, &brace_depth);
    g_string_append(pattern, ")(?:/|$)");
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    g_autoptr(GRegex) regex = regex_cached(pattern->str, G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY);
    return regex && g_regex_match(regex, valid, 0, NULL);
}

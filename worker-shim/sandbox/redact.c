#include "worker-shim/sandbox/redact.h"

/* Each pattern for a setting has the groups `name` and `value`. */
#define SETTING_NAME "(?<![\\w.\\[-])(?<name>BUNDLE_\\S+(?=: )|[\\w.-]++)[\"']?"
#define QUOTED_VALUE "(?|\"(?<value>(?s:[^\"\\\\\\n]|\\\\\\r\\n|\\\\.)*+)\"|'(?<value>[^'\\n]*+)')"
#define QUOTED_SETTING SETTING_NAME "[ \\t]*+[=:]?[ \\t]*+" QUOTED_VALUE
/* A backslash continues the line. */
#define BARE_VALUE "(?!true\\b|false\\b|[\\[{])(?<value>(?=\\S)(?:\\\\\\r?\\n|[^\\r\\n])++)"
#define BARE_SETTING SETTING_NAME "(?:[ \\t]*+=[ \\t]*+|:[ \\t]++|[ \\t]++(?=[^\\s=]+\\r?$))" BARE_VALUE
#define XML_ELEMENT "<(?<name>[\\w.-]+)>(?<value>(?:<!\\[CDATA\\[(?s:.*?)\\]\\]>|[^<])++)(?=</)"
#define XML_ATTRIBUTE "\\bkey=\"(?<name>[^\"]*)\"\\s+value=\"(?<value>[^\"]*)\""
#define VARIABLE_REFERENCE "^(?:\\$\\{?(?:env\\.)?|\\{env:)(\\w+)\\}?\\s*$"

static const struct {
    const char *path, *setting;
} SYNTAXES[] = {
    {"(?i)\\.xml$|nuget\\.config$", "(?|" XML_ELEMENT "|" XML_ATTRIBUTE ")"},
    /* In these formats, an unquoted value is a number or code. */
    {"\\.(?:toml|json|gradle|kts)$", QUOTED_SETTING},
    {"", "(?|" QUOTED_SETTING "|" BARE_SETTING ")"},
};

typedef struct {
    const Secrets *secrets;
    char **environment;
} Redaction;

static bool refers_to_set_variable(const char *value, char **environment)
{
    g_auto(GStrv) parts = g_regex_split_simple(VARIABLE_REFERENCE, value, G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1 && g_environ_getenv(environment, parts[1]);
}

static gboolean redact_setting(const GMatchInfo *match, GString *result, void *data)
{
    const Redaction *redaction = data;
    g_autofree char *whole = g_match_info_fetch(match, 0), *name = g_match_info_fetch_named(match, "name"),
                    *value = g_match_info_fetch_named(match, "value");
    int start, end, value_start, value_end;
    g_match_info_fetch_pos(match, 0, &start, &end);
    g_match_info_fetch_named_pos(match, "value", &value_start, &value_end);
    g_string_append(result, whole);
    if (secrets_is_setting(redaction->secrets, name) &&
        !refers_to_set_variable(value, redaction->environment))
        g_string_erase(result, (gssize)result->len - (end - value_start), value_end - value_start);
    return FALSE;
}

const char *redact_credentials(const Secrets *secrets, const char *path, const char *text, char **environment,
                               Arena *arena)
{
    size_t i = 0;
    while (!g_regex_match_simple(SYNTAXES[i].path, path, G_REGEX_RAW, 0))
        i++;
    g_autoptr(GRegex) setting = g_regex_new(SYNTAXES[i].setting, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    char *redacted = g_regex_replace_eval(setting, text, -1, 0, 0, redact_setting,
                                          &(Redaction){secrets, environment}, NULL);
    return redacted ? secrets_remove(secrets, arena_take(arena, redacted)) : "";
}

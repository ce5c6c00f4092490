#include "client/secrets.h"

#include <string.h>

#include "client/builtin.h"

#define RULES_FILE "sandbox/secrets.yaml"
/* Matches the login in a URL, and the token that Conda puts in a URL's path. */
#define URL_LOGIN "(?<=http://|https://)[^/@\\s\"']+@|/t/[\\w-]{8,}(?=/)"
#define WORD_BREAK "[^A-Za-z0-9_]|(?<=[a-z])(?=[A-Z])"

struct Secrets {
    Arena *arena;
    GRegex *name, *harmless_name, *value, *value_and_rest, *mirror_name, *setting, *url_login, *word_break;
};

static GRegex *compile(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

Secrets *secrets_new(Arena *arena, GError **error)
{
    SecretRules rules;
    if (!builtin_decode(&SECRET_RULES_TYPE, RULES_FILE, &rules, arena, error))
        return NULL;
    Secrets *secrets = g_new(Secrets, 1);
    *secrets = (Secrets){arena,
                         compile(rules.name),
                         compile(rules.harmless_name),
                         compile(rules.value),
                         compile(arena_printf(arena, "(?:%s)[^\\s\"'<\\\\]*", rules.value)),
                         compile(rules.mirror_name),
                         compile(rules.setting),
                         compile(URL_LOGIN),
                         compile(WORD_BREAK)};
    return secrets;
}

void secrets_free(Secrets *secrets)
{
    GRegex *all[] = {secrets->name,        secrets->harmless_name,  secrets->value,
                     secrets->mirror_name, secrets->value_and_rest, secrets->setting,
                     secrets->url_login,   secrets->word_break};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_regex_unref(all[i]);
    g_free(secrets);
}

TextList path_pattern_expand(const char *place, const char *home, Arena *arena)
{
    const char *rest = place + strcspn(place, "/"), *start = *place == '~' ? home : "/";
    if (*place == '$')
        start = g_getenv(arena_copy(arena, place + 1, (size_t)(rest - place) - 1));
    g_auto(GStrv) starts = g_strsplit(start ? start : "", ":", *place == '$' ? -1 : 1);
    TextList paths = {0};
    for (char **each = starts; *each; each++)
        if (g_path_is_absolute(*each))
            *LIST_PUSH(arena, &paths) = arena_take(arena, g_build_filename(*each, *rest ? rest : NULL, NULL));
    return paths;
}

static bool matches(const GRegex *regex, const char *text)
{
    return g_regex_match(regex, text, 0, NULL);
}

static bool matches_any_glob(TextList passed, const char *name)
{
    LIST_EACH (glob, passed)
        if (g_pattern_match_simple(*glob, name))
            return true;
    return false;
}

/* Returns the value that the sandbox gets, or NULL to withhold the variable. */
static char *without_secret(const Secrets *secrets, const char *name, const char *value)
{
    if (!matches(secrets->harmless_name, name) && *value && matches(secrets->name, name))
        return NULL;
    /* Proxy variables pass here, because a sandbox with a closed network has already had them removed. */
    if (g_regex_match_simple("^https?_proxy$", name, G_REGEX_CASELESS, 0) || !matches(secrets->value, value))
        return g_strdup(value);
    /* Git fails if one of the settings that GIT_CONFIG_COUNT promises is missing. */
    if (g_str_has_prefix(name, "GIT_CONFIG_KEY_") || g_str_has_prefix(name, "GIT_CONFIG_VALUE_"))
        return g_strdup("squadbus.withheld");
    g_autofree char *without_login = g_regex_replace_literal(secrets->url_login, value, -1, 0, "", 0, NULL);
    return matches(secrets->mirror_name, name) && !matches(secrets->value, without_login)
               ? g_steal_pointer(&without_login)
               : NULL;
}

char **secrets_withhold(const Secrets *secrets, char **environment, TextList passed, TextList *withheld)
{
    char **kept = environment;
    for (char **entry = environment; *entry; entry++) {
        g_autofree char *old_entry = *entry;
        const char *name = arena_copy(secrets->arena, old_entry, strcspn(old_entry, "=")),
                   *value = old_entry + strlen(name);
        value += *value == '=';
        g_autofree char *new_value =
            matches_any_glob(passed, name) ? g_strdup(value) : without_secret(secrets, name, value);
        if (g_strcmp0(new_value, value) != 0)
            *LIST_PUSH(secrets->arena, withheld) = name;
        if (new_value)
            *kept++ = g_strconcat(name, "=", new_value, NULL);
    }
    *kept = NULL;
    return environment;
}

bool secrets_is_setting(const Secrets *secrets, const char *name)
{
    g_autofree char *words = g_regex_replace_literal(secrets->word_break, name, -1, 0, "_", 0, NULL);
    return !matches(secrets->harmless_name, words) &&
           (matches(secrets->name, words) || matches(secrets->setting, words));
}

const char *secrets_remove(const Secrets *secrets, const char *text)
{
    Arena *arena = secrets->arena;
    text = arena_take(arena, g_regex_replace_literal(secrets->url_login, text, -1, 0, "", 0, NULL));
    return arena_take(arena, g_regex_replace_literal(secrets->value_and_rest, text, -1, 0, "", 0, NULL));
}

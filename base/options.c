#include "base/options.h"

#include <string.h>

#include "base/error.h"
#include "base/suggest.h"

struct Given {
    const char *name;
    gboolean set;
    char **parsed;
    TextList values;
};

static TextList copy_texts(Arena *arena, char **texts)
{
    TextList list = {0};
    for (; texts && *texts; texts++)
        *LIST_PUSH(arena, &list) = arena_text(arena, *texts);
    return list;
}

static bool refuse_unknown(const Option *options, const char *word, GError **error)
{
    if (word[1] != '-' || strpbrk(word, " \n"))
        return fail(error, ERROR_INVALID, "unknown option '%s'; put `--` before text that begins with a dash",
                    word);
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    Suggestion nearest = {.typed = name};
    for (const Option *option = options; option->name; option++)
        suggestion_consider(&nearest, option->name);
    if (nearest.best)
        return fail(error, ERROR_INVALID, "unknown option --%s; did you mean --%s?", name, nearest.best);
    return fail(error, ERROR_INVALID, "unknown option --%s; see --help", name);
}

/* Values are read as file names, because GLib refuses other non-ASCII text in the C locale. */
static GOptionEntry *make_entries(const Option *options, Arena *arena, struct Given **given)
{
    size_t count = 0;
    while (options[count].name)
        count++;
    *given = arena_alloc(arena, (count + 1) * sizeof **given);
    GOptionEntry *entries = arena_alloc(arena, (count + 1) * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        struct Given *slot = &(*given)[i];
        slot->name = options[i].name;
        entries[i] = (GOptionEntry){
            .long_name = options[i].name,
            .short_name = options[i].letter,
            .arg = options[i].value ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
            .arg_data = options[i].value ? (void *)&slot->parsed : &slot->set,
        };
    }
    return entries;
}

bool options_parse(const Option *options, char **argv, Arena *arena, Arguments *arguments, GError **error)
{
    *arguments = (Arguments){0};
    for (char **word = argv + 1; *word; word++)
        if (!g_utf8_validate(*word, -1, NULL))
            return fail(error, ERROR_INVALID, "an argument is not UTF-8 text: '%s'",
                        arena_take(arena, g_utf8_make_valid(*word, -1)));

    g_autoptr(GStrvBuilder) before_dashes = g_strv_builder_new();
    for (; *argv && !g_str_equal(*argv, "--"); argv++)
        g_strv_builder_add(before_dashes, *argv);
    arguments->rest = copy_texts(arena, *argv ? argv + 1 : NULL);

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, make_entries(options, arena, &arguments->given), NULL);
    g_auto(GStrv) words = g_strv_builder_end(before_dashes);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause))
        return fail(error, ERROR_INVALID, "%s", cause->message);

    for (struct Given *given = arguments->given; given->name; given++) {
        given->values = copy_texts(arena, given->parsed);
        given->set |= given->values.len > 0;
        g_clear_pointer(&given->parsed, g_strfreev);
    }
    arguments->words = copy_texts(arena, words + 1);
    LIST_EACH (word, arguments->words)
        if ((*word)[0] == '-' && (*word)[1] && (*word)[1] != ' ')
            return refuse_unknown(options, *word, error);
    return true;
}

static char *option_label(const Option *option)
{
    GString *label = g_string_new(NULL);
    if (option->letter)
        g_string_append_printf(label, "-%c, ", option->letter);
    g_string_append_printf(label, "--%s", option->name);
    if (option->value)
        g_string_append_printf(label, " %s", option->value);
    return g_string_free(label, FALSE);
}

char *options_describe(const Option *options)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    size_t width = 0;
    for (const Option *option = options; option->name; option++) {
        char *label = option_label(option);
        width = MAX(width, strlen(label));
        g_ptr_array_add(labels, label);
    }
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < labels->len; i++)
        g_string_append_printf(out, "  %-*s  %s\n", (int)width, (char *)labels->pdata[i], options[i].help);
    return g_string_free(out, FALSE);
}

static const struct Given *find(const Arguments *arguments, const char *name)
{
    const struct Given *given = arguments->given;
    while (given->name && !g_str_equal(given->name, name))
        given++;
    return given;
}

bool option_is_set(const Arguments *arguments, const char *name)
{
    return find(arguments, name)->set;
}

TextList option_texts(const Arguments *arguments, const char *name)
{
    return find(arguments, name)->values;
}

const char *option_text(const Arguments *arguments, const char *name)
{
    TextList values = option_texts(arguments, name);
    return values.len ? values.items[values.len - 1] : NULL;
}

#include "base/options.h"

#include <string.h>

#include "base/error.h"
#include "base/suggest.h"

/* What the command line gave for one option. */
struct Given {
    const char *name;
    bool set;
    TextList values;
};

/* GOption is not used, because it takes "- fix it" for the flags -f, -i and -x, and --yes=no for --yes. */
typedef struct {
    const Option *options;
    struct Given *given;
    char **next;
    Arena *arena;
} Parser;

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

static bool has_next_word(const Parser *parser)
{
    return *parser->next && !g_str_equal(*parser->next, "--");
}

static bool lacks_optional_value(const Parser *parser, const Option *option)
{
    return *option->value == '[' && (!has_next_word(parser) || **parser->next == '-');
}

/* `attached` is what follows an equals sign, or NULL. */
static bool parse_option(Parser *parser, const Option *option, const char *attached, GError **error)
{
    struct Given *given = &parser->given[option - parser->options];
    given->set = true;
    if (!option->value)
        return !attached ||
               fail(error, ERROR_INVALID, "--%s takes no value; give it or leave it out", option->name);
    if (!attached && lacks_optional_value(parser, option))
        return true;
    if (!attached && !has_next_word(parser))
        return fail(error, ERROR_INVALID, "--%s needs a value: --%s %s", option->name, option->name,
                    option->value);
    *LIST_PUSH(parser->arena, &given->values) =
        arena_text(parser->arena, attached ? attached : *parser->next++);
    return true;
}

static bool parse_long_option(Parser *parser, const char *word, GError **error)
{
    const char *name = word + strlen("--");
    size_t size = strcspn(name, "=");
    for (const Option *option = parser->options; option->name; option++)
        if (strlen(option->name) == size && strncmp(option->name, name, size) == 0)
            return parse_option(parser, option, name[size] ? name + size + 1 : NULL, error);
    return refuse_unknown(parser->options, word, error);
}

static bool parse_short_options(Parser *parser, const char *word, GError **error)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const Option *option = parser->options;
        while (option->name && option->letter != *letter)
            option++;
        if (!option->name)
            return refuse_unknown(parser->options, word, error);
        if (!parse_option(parser, option, NULL, error))
            return false;
    }
    return true;
}

static struct Given *make_given_array(const Option *options, Arena *arena)
{
    LIST_OF(struct Given) slots = {0};
    do
        LIST_PUSH(arena, &slots)->name = options->name;
    while (options++->name);
    return slots.items;
}

bool options_parse(const Option *options, char **argv, Arena *arena, Arguments *arguments, GError **error)
{
    *arguments = (Arguments){.given = make_given_array(options, arena)};
    for (char **word = argv + 1; *word; word++)
        if (!g_utf8_validate(*word, -1, NULL))
            return fail(error, ERROR_INVALID, "an argument is not UTF-8 text: '%s'", *word);

    Parser parser = {options, arguments->given, argv + 1, arena};
    while (has_next_word(&parser)) {
        const char *word = *parser.next++;
        /* A lone dash, or text such as "- fix it", is an argument and not a flag. */
        if (word[0] != '-' || !word[1] || word[1] == ' ')
            *LIST_PUSH(arena, &arguments->words) = arena_text(arena, word);
        else if (!(word[1] == '-' ? parse_long_option : parse_short_options)(&parser, word, error))
            return false;
    }
    arguments->rest = copy_texts(arena, *parser.next ? parser.next + 1 : NULL);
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

static const struct Given *find_given(const Arguments *arguments, const char *name)
{
    const struct Given *given = arguments->given;
    while (given->name && !g_str_equal(given->name, name))
        given++;
    return given;
}

bool option_is_set(const Arguments *arguments, const char *name)
{
    return find_given(arguments, name)->set;
}

TextList option_texts(const Arguments *arguments, const char *name)
{
    return find_given(arguments, name)->values;
}

const char *option_text(const Arguments *arguments, const char *name)
{
    TextList values = option_texts(arguments, name);
    return values.len ? values.items[values.len - 1] : NULL;
}

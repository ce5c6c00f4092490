#include "lead/cli/command.h"

#include <string.h>

#include "base/error.h"
#include "base/suggest.h"

#define FAMILY(topic, commands) extern const Command commands[];
#include "lead/cli/families.def"
#undef FAMILY

const Family FAMILIES[] = {
#define FAMILY(topic, commands) {topic, commands},
#include "lead/cli/families.def"
#undef FAMILY
    {0},
};

const OptionGroup COMMON_OPTIONS = {
    .title = "Common options",
    .options =
        (const Option[]){
            {"team", "NAME", "The team (by default $SQUADBUS_TEAM, or the team of this directory)", 0},
            {"json", NULL, "Print JSON, errors included", 0},
            {"help", NULL, "Show this help", 'h'},
            {0},
        },
};

static GPtrArray *all_commands(void)
{
    GPtrArray *all = g_ptr_array_new();
    for (const Family *family = FAMILIES; family->commands; family++)
        for (const Command *command = family->commands; command->name; command++)
            g_ptr_array_add(all, (void *)command);
    return all;
}

static const char *last_word(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

bool command_is_under(const Command *command, const char *word)
{
    return g_str_has_prefix(command->name, word) && command->name[strlen(word)] == ' ';
}

bool command_is_family(const char *word)
{
    g_autoptr(GPtrArray) all = all_commands();
    for (guint i = 0; i < all->len; i++)
        if (command_is_under(all->pdata[i], word))
            return true;
    return false;
}

static void refuse_unknown_subcommand(const GPtrArray *all, const char *family, const char *typed,
                                      GError **error)
{
    Suggestion nearest = {.typed = typed};
    g_autoptr(GString) subcommands = g_string_new(NULL);
    for (guint i = 0; i < all->len; i++) {
        const Command *command = all->pdata[i];
        if (command_is_under(command, family)) {
            suggestion_consider(&nearest, last_word(command->name));
            g_string_append_printf(subcommands, "%s%s", subcommands->len ? ", " : "",
                                   last_word(command->name));
        }
    }
    if (!*typed)
        error_set(error, ERROR_INVALID, "`lead %s` needs one of: %s", family, subcommands->str);
    else if (nearest.best)
        error_set(error, ERROR_INVALID, "unknown command '%s %.80s'; did you mean '%s %s'?", family, typed,
                  family, nearest.best);
    else
        error_set(error, ERROR_INVALID, "unknown command '%s %.80s'; `lead %s` has: %s", family, typed,
                  family, subcommands->str);
}

static void refuse_unknown_command(const GPtrArray *all, const char *typed, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Suggestion nearest = {.typed = typed};
    g_autoptr(GString) full_names = g_string_new(NULL);
    for (guint i = 0; i < all->len; i++) {
        const Command *command = all->pdata[i];
        suggestion_consider(&nearest, arena_copy(arena, command->name, strcspn(command->name, " ")));
        if (command->alias)
            suggestion_consider(&nearest, command->alias);
        if (g_str_equal(last_word(command->name), typed))
            g_string_append_printf(full_names, "%s'%s'", full_names->len ? " or " : "", command->name);
    }
    if (full_names->len)
        error_set(error, ERROR_INVALID, "unknown command '%s'; did you mean %s?", typed, full_names->str);
    else
        error_set(error, ERROR_INVALID, "unknown command '%.80s'%s", typed,
                  nearest.best ? arena_take(arena, suggestion_phrase(&nearest)) : "; see `lead --help`");
}

const Command *command_find(const char *name, GError **error)
{
    g_autoptr(GPtrArray) all = all_commands();
    for (guint i = 0; i < all->len; i++) {
        const Command *command = all->pdata[i];
        if (g_str_equal(command->name, name) || g_strcmp0(command->alias, name) == 0)
            return command;
    }
    g_auto(GStrv) words = g_strsplit(name, " ", 2);
    if (words[0] && command_is_family(words[0]))
        refuse_unknown_subcommand(all, words[0], words[1] ? words[1] : "", error);
    else
        refuse_unknown_command(all, name, error);
    return NULL;
}

const char *command_usage(const Command *command, Arena *arena)
{
    return arena_printf(arena, "lead %s%s%s", command->name, command->arguments ? " " : "",
                        command->arguments ? command->arguments : "");
}

WordCount command_word_count(const Command *command)
{
    const char *usage = command->accepts ? command->accepts : command->arguments;
    g_auto(GStrv) words = g_strsplit(usage ? usage : "", " ", -1);
    WordCount count = {0};
    for (char **word = words; *word && !count.takes_argv; word++) {
        count.takes_argv = g_str_equal(*word, "[--");
        count.min += **word != '[';
        count.max = strstr(*word, "...") ? SIZE_MAX : count.max + !count.takes_argv;
    }
    return count;
}

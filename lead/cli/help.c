#include "lead/cli/help.h"

#include <stdio.h>
#include <string.h>

#include "lead/cli/flags.h"

enum {
    PAGE_COLUMNS = 100,
    NAME_COLUMNS = 16,
    LONGEST_LABEL = 26,
};

/* Goes on from column `indent`, and keeps to it. */
static void print_wrapped(const Screen *screen, const char *text, size_t indent)
{
    size_t edge = screen->width ? MIN(screen->width, PAGE_COLUMNS) : PAGE_COLUMNS, column = indent;
    while (*text) {
        size_t size = strcspn(text, " \n");
        if (column > indent && column + 1 + size > edge)
            column = (size_t)printf("\n%*s", (int)indent, "") - 1;
        column += (size_t)printf("%s%.*s", column > indent ? " " : "", (int)size, text);
        text += size;
        if (*text == '\n')
            column = (size_t)printf("\n%*s", (int)indent, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_entry(const Screen *screen, const char *label, size_t width, const char *text)
{
    size_t size = strlen(label);
    printf("  ");
    screen_put(screen, STYLE_ACTIVE, label);
    if (size > width)
        printf("\n%*s", (int)width + 4, "");
    else
        printf("%*s", (int)(width - size) + 2, "");
    print_wrapped(screen, text, width + 4);
}

static const char *option_label(const Option *option, Arena *arena)
{
    return arena_printf(arena, "%s--%s%s%s",
                        option->letter ? arena_printf(arena, "-%c, ", option->letter) : "", option->name,
                        option->value ? " " : "", option->value ? option->value : "");
}

static void print_options(Invocation *cli, const OptionGroup *group)
{
    const Option *options = group_options(group, cli->arena);
    size_t width = 0;
    for (const Option *option = options; option->name; option++) {
        size_t size = strlen(option_label(option, cli->arena));
        width = size <= LONGEST_LABEL ? MAX(width, size) : width;
    }
    screen_heading(&cli->screen, group->title ? group->title : "Options");
    for (const Option *option = options; option->name; option++)
        print_entry(&cli->screen, option_label(option, cli->arena), width, option->help);
}

static void print_examples(const Screen *screen, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", 0);
    screen_heading(screen, g_strv_length(lines) > 1 ? "Examples" : "Example");
    for (char **line = lines; *line; line++)
        printf("  %s\n", *line);
}

static void print_command(Invocation *cli, const Command *command)
{
    printf("Usage: %s\n\n%s.\n", command_usage(command, cli->arena), command->summary);
    if (command->details) {
        putchar('\n');
        print_wrapped(&cli->screen, command->details, 0);
    }
    if (command->alias)
        printf("\nAlso called `lead %s`.\n", command->alias);
    for (const OptionGroup *const *group = command->groups; *group; group++)
        print_options(cli, *group);
    print_options(cli, &COMMON_OPTIONS);
    print_examples(&cli->screen, command->example);
}

static void print_family(Invocation *cli, const char *word)
{
    const char *example = NULL;
    printf("Usage: lead %s COMMAND\n", word);
    screen_heading(&cli->screen, "Commands");
    for (const Family *family = FAMILIES; family->commands; family++) {
        for (const Command *command = family->commands; command->name; command++) {
            if (command_is_under(command, word)) {
                print_entry(&cli->screen, command->name, NAME_COLUMNS, command->summary);
                example = example ? example : command->example;
            }
        }
    }
    print_examples(&cli->screen, example);
    printf("\n`lead help %s COMMAND` shows a command's options.\n", word);
}

static void print_overview(Invocation *cli)
{
    puts("Usage: lead COMMAND\n\nRuns squads of agents and commands. With no command, it opens the console "
         "on a terminal,\nand otherwise shows the status.");
    for (const Family *family = FAMILIES; family->commands; family++) {
        if (family == FAMILIES || !g_str_equal(family->topic, family[-1].topic))
            screen_heading(&cli->screen, family->topic);
        for (const Command *command = family->commands; command->name; command++)
            print_entry(&cli->screen, command->name, NAME_COLUMNS, command->summary);
    }
    print_options(cli, &COMMON_OPTIONS);
    print_examples(&cli->screen, "lead run audit\nlead help task add\nlead --version");
}

static const char *topic_of(const Command *wanted)
{
    for (const Family *family = FAMILIES; family->commands; family++)
        for (const Command *command = family->commands; command->name; command++)
            if (command == wanted)
                return family->topic;
    return NULL;
}

static const char *group_title_of(const Command *command, const Option *wanted, Arena *arena)
{
    for (const OptionGroup *const *group = command->groups; *group; group++)
        for (const Option *option = group_options(*group, arena); option->name; option++)
            if (g_str_equal(option->name, wanted->name))
                return (*group)->title;
    return COMMON_OPTIONS.title;
}

static json_t *describe(const Command *command, Arena *arena)
{
    json_t *options = json_array();
    for (const Option *option = command_options(command, arena); option->name; option++)
        json_array_append_new(options, json_pack("{s:s,s:s?,s:s,s:s,s:s?}", "name", option->name, "value",
                                                 option->value, "help", option->help, "label",
                                                 option_label(option, arena), "group",
                                                 group_title_of(command, option, arena)));
    return json_pack("{s:s,s:s?,s:s,s:s?,s:s,s:s?,s:s,s:o}", "name", command->name, "alias", command->alias,
                     "topic", topic_of(command), "arguments", command->arguments, "summary", command->summary,
                     "details", command->details, "example", command->example, "options", options);
}

static json_t *describe_all(const char *word, Arena *arena)
{
    json_t *list = json_array();
    for (const Family *family = FAMILIES; family->commands; family++)
        for (const Command *command = family->commands; command->name; command++)
            if (!word || command_is_under(command, word))
                json_array_append_new(list, describe(command, arena));
    return list;
}

bool help_print(Invocation *cli, const char *name, GError **error)
{
    const Command *command = NULL;
    if (name && !command_is_family(name) && !(command = command_find(name, error)))
        return false;
    if (cli->screen.json)
        screen_document(&cli->screen,
                        command ? describe(command, cli->arena) : describe_all(name, cli->arena));
    else if (command)
        print_command(cli, command);
    else if (name)
        print_family(cli, name);
    else
        print_overview(cli);
    return true;
}

/* Help, which is made from the commands' descriptors. */
#include <stdio.h>
#include <string.h>

#include "lead/cli/flags.h"

enum {
    PAGE_COLUMNS = 100,
    NAME_COLUMNS = 16,
    MAX_LABEL_COLUMNS = 26,
};

#define MOST_USED_COMMANDS "launch", "run", "status", "approvals", "merge", "stop"

/*
 * The help sections for commands that have many flags. They follow the command's `most_used` flags. A flag is
 * shown in the first section that names it, and `flag=VALUE` also sets the placeholder for its value.
 */
static const struct {
    const char *title, *flags;
} SECTIONS[] = {
    {"The blueprint", "var member type paths=PATH,... lead=AGENT"},
    {"Plans", "plan plan-criteria=TEXT plan-file=FILE sub-plan=ID,... aa-ma issue"},
    {"Agents and models",
     "agent agents=AGENT,... role model effort fallback=AGENT,... prompt=TEXT tier force-haiku"},
    {"Following the run", "detach timeout on-blocked=exit|wait report=FILE quiet display notify=COMMAND"},
    {"Code and checks", "worktree base=COMMIT setup=COMMAND gate=COMMAND hook=EVENT=COMMAND"},
    {"Spending", "budget worker-budget=BUDGET price max-workers"},
    {"What agents may do", "read-only permissions=auto|ask exclude-tools=GLOB sandbox sandbox-network=HOST "
                           "sandbox-readable=PATH sandbox-writable=PATH sandbox-env=NAME trust"},
    {"Where members run", "hosts=HOST,... runtime image memory=SIZE cpus=N manual address"},
    {"Audits",
     "check=NAME=COMMAND config=FILE fail-on=SEVERITY schedule=NAME alert-on=problem|change keep-audits=N"},
    {"Time limits of workers", "lease stall start-timeout drain grace"},
};

typedef struct {
    Option option;
    const char *title;
} HelpOption;

typedef LIST_OF(HelpOption) HelpOptionList;

/* Continues a line that has reached column `indent`, and indents further lines as far. */
static void print_wrapped(const Screen *screen, const char *text, size_t indent)
{
    size_t max_column = screen->width ? MIN(screen->width, PAGE_COLUMNS) : PAGE_COLUMNS, column = indent;
    while (*text) {
        size_t size = strcspn(text, " \n");
        if (column > indent && column + 1 + size > max_column)
            column = (size_t)fprintf(screen->out, "\n%*s", (int)indent, "") - 1;
        column += (size_t)fprintf(screen->out, "%s%.*s", column > indent ? " " : "", (int)size, text);
        text += size;
        if (*text == '\n')
            column = (size_t)fprintf(screen->out, "\n%*s", (int)indent, "") - 1;
        text += *text != '\0';
    }
    fputc('\n', screen->out);
}

static void print_entry(const Screen *screen, const char *label, size_t width, const char *text)
{
    size_t size = strlen(label);
    fprintf(screen->out, "  ");
    screen_put(screen, STYLE_ACTIVE, label);
    if (size > width)
        fprintf(screen->out, "\n%*s", (int)width + 4, "");
    else
        fprintf(screen->out, "%*s", (int)(width - size) + 2, "");
    print_wrapped(screen, text, width + 4);
}

static const char *option_label(const Option *option, Arena *arena)
{
    return arena_printf(arena, "%s--%s%s%s",
                        option->letter ? arena_printf(arena, "-%c, ", option->letter) : "", option->name,
                        option->value ? " " : "", option->value ? option->value : "");
}

/* Adds the option unless it is hidden, or is in the list already. */
static void add_option(HelpOptionList *list, Option option, const char *title, Arena *arena)
{
    LIST_EACH (listed, *list)
        if (g_str_equal(listed->option.name, option.name))
            return;
    if (option.help)
        *LIST_PUSH(arena, list) = (HelpOption){option, title};
}

static void add_section(HelpOptionList *list, const Option *all, const char *title, const char *flags,
                        Arena *arena)
{
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    for (char **word = words; *word; word++) {
        char *value = *word;
        const char *name = strsep(&value, "=");
        for (const Option *option = all; option->name; option++)
            if (g_str_equal(option->name, name))
                add_option(list,
                           (Option){option->name, value ? arena_text(arena, value) : option->value,
                                    option->help, option->letter},
                           title, arena);
    }
}

/* The options that help shows, in its order. `command` is NULL for only those that every command has. */
static HelpOptionList list_options(const Command *command, Arena *arena)
{
    HelpOptionList list = {0};
    if (command && command->most_used) {
        const Option *all = command_options(command, arena);
        add_section(&list, all, "Most used", command->most_used, arena);
        for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++)
            add_section(&list, all, SECTIONS[i].title, SECTIONS[i].flags, arena);
    }
    for (size_t i = 0; command && command->groups[i]; i++)
        for (const Option *option = group_options(command->groups[i], arena); option->name; option++)
            add_option(&list, *option, command->groups[i]->title, arena);
    for (const Option *option = COMMON_OPTIONS.options; option->name; option++)
        add_option(&list, *option, COMMON_OPTIONS.title, arena);
    return list;
}

static void print_options(Invocation *cli, const Command *command)
{
    HelpOptionList list = list_options(command, cli->arena);
    size_t width = 0;
    LIST_EACH (listed, list) {
        size_t size = strlen(option_label(&listed->option, cli->arena));
        width = size <= MAX_LABEL_COLUMNS ? MAX(width, size) : width;
    }
    LIST_EACH (listed, list) {
        if (listed == list.items || g_strcmp0(listed->title, listed[-1].title) != 0)
            screen_heading(&cli->screen, listed->title ? listed->title : "Options");
        print_entry(&cli->screen, option_label(&listed->option, cli->arena), width, listed->option.help);
    }
}

static void print_examples(const Screen *screen, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", 0);
    screen_heading(screen, g_strv_length(lines) > 1 ? "Examples" : "Example");
    for (char **line = lines; *line; line++)
        fprintf(screen->out, "  %s\n", *line);
}

static void print_command(Invocation *cli, const Command *command)
{
    fprintf(cli->screen.out, "Usage: %s\n\n%s.\n", command_usage(command, cli->arena), command->summary);
    if (command->details) {
        fputc('\n', cli->screen.out);
        print_wrapped(&cli->screen, command->details, 0);
    }
    if (command->alias)
        fprintf(cli->screen.out, "\nAlso called `lead %s`.\n", command->alias);
    print_options(cli, command);
    print_examples(&cli->screen, command->example);
}

static void print_family(Invocation *cli, const char *word)
{
    const char *example = NULL;
    fprintf(cli->screen.out, "Usage: lead %s COMMAND\n", word);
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
    fprintf(cli->screen.out, "\n`lead help %s COMMAND` shows a command's options.\n", word);
}

static void print_overview(Invocation *cli)
{
    fputs("Usage: lead COMMAND\n\nRuns squads of agents and commands. With no command, it opens the console "
          "on a terminal,\nand otherwise shows the status.\n",
          cli->screen.out);
    screen_heading(&cli->screen, "Start here");
    for (const char *const *name = (const char *[]){MOST_USED_COMMANDS, NULL}; *name; name++)
        print_entry(&cli->screen, *name, NAME_COLUMNS, command_find(*name, NULL)->summary);
    for (const Family *family = FAMILIES; family->commands; family++) {
        if (family == FAMILIES || !g_str_equal(family->topic, family[-1].topic))
            screen_heading(&cli->screen, family->topic);
        for (const Command *command = family->commands; command->name; command++)
            print_entry(&cli->screen, command->name, NAME_COLUMNS, command->summary);
    }
    print_options(cli, NULL);
    print_examples(
        &cli->screen,
        "lead launch 'Fix the login time-out'\nlead run audit\nlead help task add\nlead --version");
}

static const char *topic_of(const Command *wanted)
{
    for (const Family *family = FAMILIES; family->commands; family++)
        for (const Command *command = family->commands; command->name; command++)
            if (command == wanted)
                return family->topic;
    return NULL;
}

static json_t *command_json(const Command *command, Arena *arena)
{
    json_t *options = json_array();
    HelpOptionList list = list_options(command, arena);
    LIST_EACH (listed, list) {
        const Option *option = &listed->option;
        json_array_append_new(options, json_pack("{s:s,s:s?,s:s,s:s,s:s?}", "name", option->name, "value",
                                                 option->value, "help", option->help, "label",
                                                 option_label(option, arena), "group", listed->title));
    }
    return json_pack("{s:s,s:s?,s:s,s:s?,s:s,s:s?,s:s,s:o}", "name", command->name, "alias", command->alias,
                     "topic", topic_of(command), "arguments", command->arguments, "summary", command->summary,
                     "details", command->details, "example", command->example, "options", options);
}

static json_t *commands_json(const char *word, Arena *arena)
{
    json_t *list = json_array();
    for (const Family *family = FAMILIES; family->commands; family++)
        for (const Command *command = family->commands; command->name; command++)
            if (!word || command_is_under(command, word))
                json_array_append_new(list, command_json(command, arena));
    return list;
}

bool help_print(Invocation *cli, const char *name, GError **error)
{
    const Command *command = NULL;
    if (name && !command_is_family(name) && !(command = command_find(name, error)))
        return false;
    if (cli->screen.json)
        screen_document(&cli->screen,
                        command ? command_json(command, cli->arena) : commands_json(name, cli->arena));
    else if (command)
        print_command(cli, command);
    else if (name)
        print_family(cli, name);
    else
        print_overview(cli);
    return true;
}

static bool run_help(Invocation *cli, GError **error)
{
    const char *first = invocation_word(cli, 0), *second = invocation_word(cli, 1);
    return help_print(cli, second ? arena_printf(cli->arena, "%s %s", first, second) : first, error);
}

const Command HELP_COMMANDS[] = {
    {
        .name = "help",
        .arguments = "[COMMAND]",
        .accepts = "[COMMAND [SUBCOMMAND]]",
        .summary = "List the commands, or explain one",
        .example = "lead help task add",
        .run = run_help,
    },
    {0},
};

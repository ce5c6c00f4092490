#include "lead/cli/help.h"

static bool run_help(Invocation *cli, GError **error)
{
    const char *first = invocation_word(cli, 0), *second = invocation_word(cli, 1);
    return help_print(cli, second ? arena_printf(cli->arena, "%s %s", first, second) : first, error);
}

const Command HELP_COMMANDS[] = {
    {
        .name = "help",
        .arguments = "[COMMAND]",
        .max_words = 2,
        .summary = "List the commands, or explain one",
        .example = "lead help task add",
        .run = run_help,
    },
    {0},
};

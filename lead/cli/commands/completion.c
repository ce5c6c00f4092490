/* `lead completion`: the script for a shell, and the answers to what that script asks. */
#include <stdio.h>
#include <string.h>

#include "client/builtin.h"
#include "lead/cli/completion_words.h"
#include "lead/cli/flags.h"

/* This is appended to the line, so that an empty last word is not dropped when the line is split. */
#define CURSOR "@"

/* What the words before the cursor have said. */
typedef struct {
    const char *family;
    const Command *command;
    const Option *options;
    const Option *awaited; /* the flag whose value comes next */
    TextList arguments;
    bool is_lost, after_dashes;
} Line;

/* The last word is the one at the cursor, and may be inside quotes. */
static TextList split_line(const char *line, Arena *arena)
{
    static const char *const CLOSERS[] = {"", "'", "\""};
    TextList words = {0};
    g_auto(GStrv) argv = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(CLOSERS) && !argv; i++)
        g_shell_parse_argv(arena_printf(arena, "%s" CURSOR "%s", line, CLOSERS[i]), NULL, &argv, NULL);
    for (char **word = argv; word && *word; word++)
        *LIST_PUSH(arena, &words) =
            arena_copy(arena, *word, strlen(*word) - (!word[1] && g_str_has_suffix(*word, CURSOR)));
    return words;
}

static const Option *find_option(const Line *line, const char *word)
{
    size_t size = strcspn(word, "=");
    for (const Option *option = line->options; option->name && g_str_has_prefix(word, "--"); option++)
        if (strlen(option->name) + 2 == size && g_str_has_prefix(word + 2, option->name))
            return option;
    return NULL;
}

static void take_value(Invocation *cli, const Option *option, const char *value)
{
    if (g_str_equal(option->name, "team"))
        cli->lead->team.team = value;
}

static void take_name(Invocation *cli, Line *line, const char *word)
{
    if (!line->family && command_is_family(word)) {
        line->family = word;
        return;
    }
    line->command =
        command_find(line->family ? arena_printf(cli->arena, "%s %s", line->family, word) : word, NULL);
    line->is_lost = !line->command;
    if (line->command)
        line->options = command_options(line->command, cli->arena);
}

static void take_word(Invocation *cli, Line *line, const char *word)
{
    const Option *option = line->after_dashes ? NULL : find_option(line, word);
    const Option *awaited = g_steal_pointer(&line->awaited);
    if (awaited)
        take_value(cli, awaited, word);
    else if (option && strchr(word, '='))
        take_value(cli, option, strchr(word, '=') + 1);
    else if (option)
        line->awaited = option->value ? option : NULL;
    else if (!line->after_dashes && word[0] == '-' && word[1])
        line->after_dashes = g_str_equal(word, "--");
    else if (line->command)
        *LIST_PUSH(cli->arena, &line->arguments) = word;
    else if (!line->is_lost)
        take_name(cli, line, word);
}

static void find_values(Candidates *candidates, const Line *line, const Option *option, const char *value)
{
    const char *comma = strrchr(value, ',');
    candidates->typed = comma ? comma + 1 : value;
    candidates->kept = arena_copy(candidates->cli->arena, value, (size_t)(candidates->typed - value));
    candidates_of_flag(candidates, line->command, option);
}

static void find_candidates(Candidates *candidates, const Line *line, const char *word)
{
    const Option *attached = strchr(word, '=') ? find_option(line, word) : NULL;
    if (line->after_dashes && line->command && command_word_count(line->command).takes_argv) {
        candidates->files = true;
    } else if (line->awaited) {
        find_values(candidates, line, line->awaited, word);
    } else if (attached && attached->value) {
        find_values(candidates, line, attached, strchr(word, '=') + 1);
    } else if (word[0] == '-' && !line->after_dashes) {
        for (const Option *option = line->options; option->name; option++)
            if (option->help)
                candidates_offer(candidates, arena_printf(candidates->cli->arena, "--%s", option->name),
                                 option->help);
    } else if (line->command) {
        candidates_of_argument(candidates, line->command, line->arguments);
    } else if (!line->is_lost) {
        candidates_of_commands(candidates, line->family);
    }
}

static void print_candidates(Invocation *cli, const char *text)
{
    TextList words = split_line(text, cli->arena);
    if (words.len < 2)
        return;
    Line line = {.options = COMMON_OPTIONS.options};
    for (size_t i = 1; i + 1 < words.len; i++)
        take_word(cli, &line, words.items[i]);
    Candidates candidates = {.cli = cli, .kept = "", .typed = words.items[words.len - 1]};
    find_candidates(&candidates, &line, candidates.typed);
    puts(candidates.files ? "files" : "words");
    LIST_EACH (candidate, candidates.found)
        printf("%s\t%s\n", candidate->name, candidate->value);
}

static bool run_completion(Invocation *cli, GError **error)
{
    const char *shell = invocation_word(cli, 0), *line = invocation_word(cli, 1);
    if (!g_strv_contains((const char *[]){"bash", "zsh", NULL}, shell))
        return fail(error, ERROR_INVALID, "there is completion for bash and zsh, but not for '%.80s'", shell);
    if (cli->screen.json)
        return fail(error, ERROR_INVALID, "a completion script cannot be JSON; see `lead help --json`");
    if (line) {
        print_candidates(cli, line);
        return true;
    }
    const char *script =
        builtin_text(arena_printf(cli->arena, "completion/lead.%s", shell), cli->arena, error);
    if (!script)
        return false;
    fputs(script, stdout);
    return true;
}

const Command COMPLETION_COMMANDS[] = {
    {
        .name = "completion",
        .arguments = "SHELL [LINE]",
        .summary = "Print the script that completes lead's commands in bash or zsh",
        .details =
            "An installation puts it where the shell finds it. The script passes the LINE up to the cursor, "
            "and gets the commands, flags, teams, members or tasks that fit there. That never starts a "
            "broker.",
        .example = "source <(lead completion bash)\nsource <(lead completion zsh)",
        .run = run_completion,
    },
    {0},
};

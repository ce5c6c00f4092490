/* `lead completion` prints the script for a shell, and prints candidates when that script calls it. */
#include <stdio.h>
#include <string.h>

#include "client/builtin.h"
#include "lead/cli/completion_words.h"
#include "lead/cli/flags.h"

/* This is appended to the line, so that an empty last word is not dropped when the line is split. */
#define CURSOR "@"

/* The result of parsing the words before the cursor. */
typedef struct {
    const char *family;
    const Command *command;
    const Option *options;
    const Option *pending_option; /* the flag whose value comes next */
    TextList arguments;
    bool has_unknown_command, after_dashes;
} ParsedLine;

/* The last word is the one at the cursor, and may be inside quotes. */
static TextList split_line(const char *line, Arena *arena)
{
    static const char *const CLOSING_QUOTES[] = {"", "'", "\""};
    TextList words = {0};
    g_auto(GStrv) argv = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(CLOSING_QUOTES) && !argv; i++)
        g_shell_parse_argv(arena_printf(arena, "%s" CURSOR "%s", line, CLOSING_QUOTES[i]), NULL, &argv, NULL);
    for (char **word = argv; word && *word; word++)
        *LIST_PUSH(arena, &words) =
            arena_copy(arena, *word, strlen(*word) - (!word[1] && g_str_has_suffix(*word, CURSOR)));
    return words;
}

static const Option *find_option(const ParsedLine *line, const char *word)
{
    size_t size = strcspn(word, "=");
    for (const Option *option = line->options; option->name && g_str_has_prefix(word, "--"); option++)
        if (strlen(option->name) + 2 == size && g_str_has_prefix(word + 2, option->name))
            return option;
    return NULL;
}

/* Only --team matters, because it decides whose members and tasks are offered. */
static void apply_option_value(Invocation *cli, const Option *option, const char *value)
{
    if (g_str_equal(option->name, "team"))
        cli->lead->team.team = value;
}

static void parse_command_word(Invocation *cli, ParsedLine *line, const char *word)
{
    if (!line->family && command_is_family(word)) {
        line->family = word;
        return;
    }
    line->command =
        command_find(line->family ? arena_printf(cli->arena, "%s %s", line->family, word) : word, NULL);
    line->has_unknown_command = !line->command;
    if (line->command)
        line->options = command_options(line->command, cli->arena);
}

static void parse_word(Invocation *cli, ParsedLine *line, const char *word)
{
    const Option *option = line->after_dashes ? NULL : find_option(line, word);
    const Option *pending_option = g_steal_pointer(&line->pending_option);
    if (pending_option)
        apply_option_value(cli, pending_option, word);
    else if (option && strchr(word, '='))
        apply_option_value(cli, option, strchr(word, '=') + 1);
    else if (option)
        line->pending_option = option->value ? option : NULL;
    else if (!line->after_dashes && word[0] == '-' && word[1])
        line->after_dashes = g_str_equal(word, "--");
    else if (line->command)
        *LIST_PUSH(cli->arena, &line->arguments) = word;
    else if (!line->has_unknown_command)
        parse_command_word(cli, line, word);
}

static void find_option_values(Candidates *candidates, const ParsedLine *line, const Option *option,
                               const char *value)
{
    const char *comma = strrchr(value, ',');
    candidates->typed = comma ? comma + 1 : value;
    candidates->list_prefix = arena_copy(candidates->cli->arena, value, (size_t)(candidates->typed - value));
    candidates_of_flag(candidates, line->command, option);
}

static void find_candidates(Candidates *candidates, const ParsedLine *line, const char *word)
{
    const Option *inline_option = strchr(word, '=') ? find_option(line, word) : NULL;
    if (line->after_dashes && line->command && command_word_count(line->command).takes_argv) {
        candidates->files = true;
    } else if (line->pending_option) {
        find_option_values(candidates, line, line->pending_option, word);
    } else if (inline_option && inline_option->value) {
        find_option_values(candidates, line, inline_option, strchr(word, '=') + 1);
    } else if (word[0] == '-' && !line->after_dashes) {
        for (const Option *option = line->options; option->name; option++)
            if (option->help)
                candidates_offer(candidates, arena_printf(candidates->cli->arena, "--%s", option->name),
                                 option->help);
    } else if (line->command) {
        candidates_of_argument(candidates, line->command, line->arguments);
    } else if (!line->has_unknown_command) {
        candidates_of_commands(candidates, line->family);
    }
}

static void print_candidates(Invocation *cli, const char *text)
{
    TextList words = split_line(text, cli->arena);
    if (words.len < 2)
        return;
    ParsedLine line = {.options = COMMON_OPTIONS.options};
    for (size_t i = 1; i + 1 < words.len; i++)
        parse_word(cli, &line, words.items[i]);
    Candidates candidates = {.cli = cli, .list_prefix = "", .typed = words.items[words.len - 1]};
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

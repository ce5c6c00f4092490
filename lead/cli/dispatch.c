#include "lead/cli/dispatch.h"

#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "lead/cli/flags.h"
#include "lead/console/terminal.h"

static bool has_flag(char **argv, const char *flag)
{
    for (argv++; *argv && !g_str_equal(*argv, "--"); argv++)
        if (g_str_equal(*argv, flag))
            return true;
    return false;
}

/* Removes and returns the first word that is not a flag. Only the common flags may come before it. */
static const char *remove_command_word(GPtrArray *line)
{
    for (guint i = 1; i < line->len; i++) {
        const char *word = line->pdata[i];
        if (word[0] != '-')
            return g_ptr_array_remove_index(line, i);
        if (g_str_equal(word, "--team"))
            i++;
        else if (!g_str_has_prefix(word, "--team=") && !g_str_equal(word, "--json") &&
                 !g_str_equal(word, "--help") && !g_str_equal(word, "-h"))
            break;
    }
    return NULL;
}

static bool check_word_count(Invocation *cli, GError **error)
{
    const Command *command = cli->command;
    TextList *words = &cli->arguments.words;
    WordCount count = command_word_count(command);
    if (!count.takes_argv)
        LIST_EACH (word, cli->arguments.rest)
            *LIST_PUSH(cli->arena, words) = *word;

    const char *usage = command_usage(command, cli->arena);
    if (words->len < count.min)
        return fail(error, ERROR_INVALID, "an argument is missing; usage: %s", usage);
    const char *advice = count.max                    ? " (quote a text that has spaces)"
                         : strchr(command->name, ' ') ? ""
                                                      : " (a team is named with --team)";
    if (words->len > count.max)
        return fail(error, ERROR_INVALID, "unexpected argument '%s'%s; usage: %s",
                    arena_take(cli->arena, text_clip(words->items[count.max], 80)), advice, usage);
    return true;
}

static bool run_command(Invocation *cli, char **argv, bool mentions_help, GError **error)
{
    const Command *command = cli->command;
    if (!options_parse(command_options(command, cli->arena), argv, cli->arena, &cli->arguments,
                       mentions_help ? NULL : error))
        return mentions_help && help_print(cli, command->name, error);
    /* Only after parsing is it known whether `--json` was a flag, or the value of another flag. */
    cli->screen = screen_open(cli->screen.out, flag_is_set(cli, "json"));
    if (flag_is_set(cli, "help"))
        return help_print(cli, command->name, error);

    const char *team = option_text(&cli->arguments, "team");
    if (team && !*team)
        return fail(error, ERROR_INVALID, "--team is empty; `lead team list` shows the names");
    if (!team && !text_is_empty(g_getenv("SQUADBUS_TEAM")))
        team = arena_take(cli->arena, g_utf8_make_valid(g_getenv("SQUADBUS_TEAM"), -1));
    cli->lead->typed_team = option_text(&cli->arguments, "team");
    /* The console has pinned its team before it runs a command. */
    if (cli->lead->typed_team || !cli->lead->team.team_id)
        cli->lead->team = (TeamChoice){.team = team, .directory = cli->lead->directory};
    return check_word_count(cli, error) && cli->command->run(cli, error);
}

static bool print_version(Screen *screen)
{
    if (screen->json)
        screen_document(screen, json_pack("{s:s}", "version", SQUADBUS_VERSION));
    else
        puts("lead " SQUADBUS_VERSION);
    return true;
}

bool dispatch_line(Invocation *cli, char **argv, GError **error)
{
    g_autoptr(GPtrArray) line = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (char **word = argv; *word; word++)
        g_ptr_array_add(line, *word);

    const char *name = remove_command_word(line);
    bool wants_help = has_flag(argv, "--help") || has_flag(argv, "-h");
    if (!name && has_flag(argv, "--version"))
        return print_version(&cli->screen);
    if (!name && wants_help)
        return help_print(cli, NULL, error);
    if (name && command_is_family(name)) {
        const char *second = remove_command_word(line);
        if (!second && (wants_help || line->len == 1))
            return help_print(cli, name, error);
        name = second ? arena_printf(cli->arena, "%s %s", name, second) : name;
    }
    /* A bare `lead` opens the console. With any flag other than --team, it is `lead status`. */
    bool is_bare = line->len == 1 || (line->len == 3 && has_flag(argv, "--team")) ||
                   (line->len == 2 && g_str_has_prefix(line->pdata[1], "--team="));
    if (!name)
        name = is_bare && terminal_is_present() ? "console" : "status";
    cli->command = command_find(name, error);
    return cli->command && run_command(cli, (char **)line->pdata, wants_help, error);
}

static void print_error(Screen *screen, const GError *error)
{
    if (screen->json && !screen->has_document) {
        screen_line(screen, json_encode_error(error));
        if (screen_flush(screen, NULL))
            return;
    }
    screen_flush(screen, NULL);
    g_autofree char *message = text_for_terminal(error->message);
    fprintf(stderr, "lead: %s\n", message);
}

ExitStatus dispatch(char **argv)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *real_directory = realpath(directory, NULL);
    Lead lead = {.arena = arena,
                 .home = arena_take(arena, home_path()),
                 .directory = real_directory ? real_directory : directory};
    Invocation cli = {&lead, arena, .screen = screen_open(stdout, has_flag(argv, "--json"))};
    lead.frontend = invocation_frontend(&cli);
    g_autoptr(GError) error = NULL;
    if (!dispatch_line(&cli, argv, &error) || !screen_flush(&cli.screen, &error)) {
        print_error(&cli.screen, error);
        cli.status = error_exit_status(error);
    }
    g_clear_pointer(&lead.client, client_free);
    return cli.status;
}

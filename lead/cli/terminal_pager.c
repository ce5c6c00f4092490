#include "lead/cli/terminal_pager.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "git/git.h"

/* Returns NULL if the user wants no pager, or if the default pager is not installed. */
static const char *pager_command(Arena *arena)
{
    Git git = git_in(NULL, arena);
    const char *command = GIT(&git, NULL, "var", "GIT_PAGER");
    if (text_is_empty(command) || g_str_equal(command, "cat"))
        return NULL;
    bool is_one_word = g_regex_match_simple("^[\\w./-]+$", command, G_REGEX_RAW, 0);
    return !is_one_word || arena_take(arena, g_find_program_in_path(command)) ? command : NULL;
}

TerminalPager terminal_pager_open(const Screen *screen, Arena *arena)
{
    TerminalPager pager = {.screen = *screen};
    const char *argv[] = {"/bin/sh", "-c", screen->width ? pager_command(arena) : NULL, NULL};
    /* These are git's defaults: colours pass through, and a text that fits on the screen is just printed. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_environ_setenv(g_get_environ(), "LESS", "FRX", FALSE), "LV", "-c", FALSE);
    int input;
    if (!argv[2] || !g_spawn_async_with_pipes(NULL, (char **)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                              NULL, NULL, &pager.pid, &input, NULL, NULL, NULL))
        return pager;
    /* The user may quit the pager before the output ends, and Ctrl-C is meant for the pager. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    pager.screen.out = fdopen(input, "w");
    return pager;
}

void terminal_pager_close(TerminalPager *pager)
{
    if (!pager->pid)
        return;
    fclose(pager->screen.out);
    TEMP_FAILURE_RETRY(waitpid(pager->pid, NULL, 0));
}

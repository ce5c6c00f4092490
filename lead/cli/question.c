#include "lead/cli/question.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

char *question_ask(const char *question)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    /* An earlier text that was typed for `-` ended with Ctrl-D, which left the stream at its end. */
    clearerr(stdin);
    fprintf(stderr, "%s ", question);
    fflush(stderr);
    if (getline(&line, &size, stdin) >= 0)
        return g_strdup(g_strstrip(line));
    fputc('\n', stderr);
    return NULL;
}

const Choice *question_choose(const char *question, const Choice *choices)
{
    for (;;) {
        g_autofree char *typed = question_ask(question);
        for (const Choice *choice = choices; choice->key; choice++) {
            if (!typed || !*typed
                    ? !choice[1].key
                    : !g_ascii_strcasecmp(typed, choice->key) || !g_ascii_strcasecmp(typed, choice->word))
                return choice;
        }
    }
}

bool question_is_possible(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool question_confirm(const char *question)
{
    g_autofree char *shown = text_for_terminal(question), *prompt = g_strconcat(shown, " [y/N]", NULL);
    g_autofree char *answer = question_ask(prompt);
    return answer && (!g_ascii_strcasecmp(answer, "y") || !g_ascii_strcasecmp(answer, "yes"));
}

#include "lead/cli/question.h"

#include <glib.h>
#include <stdio.h>

char *answer_read(const char *question)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    /* A text that was typed for `-` ended with Ctrl-D. */
    clearerr(stdin);
    fprintf(stderr, "%s ", question);
    if (getline(&line, &size, stdin) >= 0)
        return g_strdup(g_strstrip(line));
    fputc('\n', stderr);
    return NULL;
}

const Choice *answer_choose(const char *question, const Choice *choices)
{
    for (;;) {
        g_autofree char *typed = answer_read(question);
        for (const Choice *choice = choices; choice->key; choice++) {
            if (!typed || !*typed
                    ? !choice[1].key
                    : !g_ascii_strcasecmp(typed, choice->key) || !g_ascii_strcasecmp(typed, choice->word))
                return choice;
        }
    }
}

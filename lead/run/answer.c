#include "lead/run/answer.h"

#include <glib.h>
#include <stdio.h>

const Choice *answer_choose(const char *question, const Choice *choices)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    for (;;) {
        /* A goal that was typed as `-` ended with Ctrl-D. */
        clearerr(stdin);
        fprintf(stderr, "%s ", question);
        const char *typed = getline(&line, &size, stdin) < 0 ? NULL : g_strstrip(line);
        if (!typed)
            fputc('\n', stderr);
        for (const Choice *choice = choices; choice->key; choice++) {
            if (!typed || !*typed
                    ? !choice[1].key
                    : !g_ascii_strcasecmp(typed, choice->key) || !g_ascii_strcasecmp(typed, choice->word))
                return choice;
        }
    }
}

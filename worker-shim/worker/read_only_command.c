#include "worker-shim/worker/read_only_command.h"

#include <glib.h>
#include <string.h>

#define SHELL_PROGRAM "^(/usr)?(/bin/)?(ba|z|da)?sh$"
#define QUOTED "'[^']*'|\"(?:[^\"$`\\\\]|\\\\[^$`\\n])*\""
/* Only a word that begins like a path may hold a glob. Otherwise a file's name could pass for an option. */
#define WORD "(?>[\\w./][\\w./*?-]*[*?][\\w./*?-]*|(?:[\\w./:=,@+%-]|" QUOTED ")+)(?!\\S)"
#define PLAIN_WORDS "^(?:\\s*+(?:2>/dev/null(?!\\S)|" WORD "))+\\s*$"
#define SEPARATOR "(?:" QUOTED ")(*SKIP)(*F)|&&|\\|\\|?|[;\\n]"
/* This matches a command that is written as its words, each followed by a line end. */
#define READING_COMMAND_PATTERN                                                                              \
    "^(?:(?:cat|head|tail|nl|wc|ls|pwd|cd|grep)\\n"                                                          \
    "|sed\\n-n\\n\\d+(?:,(?:\\d+|\\$))?p\\n(?:[^-\\n].*\\n)*\\z"                                             \
    "|find\\n(?!(?:.*\\n)*-(?:exec|ok|delete|fprint|fls))"                                                   \
    "|rg\\n(?!(?:.*\\n)*--(?:pre|hostname-bin)))"

static bool is_reading_command(const char *part)
{
    g_auto(GStrv) words = NULL;
    if (!g_regex_match_simple(PLAIN_WORDS, part, 0, 0) || !g_shell_parse_argv(part, NULL, &words, NULL))
        return false;
    for (char **word = words; *word; word++)
        if (strchr(*word, '\n'))
            return false;
    g_autofree char *joined = g_strjoinv("\n", words), *lines = g_strconcat(joined, "\n", NULL);
    return g_regex_match_simple(READING_COMMAND_PATTERN, lines, G_REGEX_NEWLINE_LF, 0);
}

bool command_only_reads(const char *command)
{
    g_auto(GStrv) words = NULL;
    bool is_wrapped = g_shell_parse_argv(command, NULL, &words, NULL) && g_strv_length(words) == 3 &&
                      g_regex_match_simple(SHELL_PROGRAM, words[0], 0, 0) &&
                      g_regex_match_simple("^-l?c$", words[1], 0, 0);
    g_auto(GStrv) parts = g_regex_split_simple(SEPARATOR, is_wrapped ? words[2] : command, 0, 0);
    for (char **part = parts; *part; part++)
        if (!is_reading_command(*part))
            return false;
    return *parts != NULL;
}

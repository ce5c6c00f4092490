#include "base/path_mention.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || (guchar)c >= 0x80 || (c && strchr("_-.@+", c));
}

int64_t path_mention_fit(const char *text, const char *at, const char *file)
{
    const char *name = path_last_name(file);
    const char *after = at + strlen(name), *start = at;
    /* One dot after the name may end a sentence, so the character after that dot decides. */
    if (is_name_character(after[*after == '.']))
        return -1;
    while (start > text && name > file && start[-1] == name[-1]) {
        start--;
        name--;
    }
    bool starts_name_in_text = start == text || !is_name_character(start[-1]);
    bool starts_name_in_file = name == file || name[-1] == '/';
    /* The text has a relative path, such as ./a.c or ../a.c. */
    bool follows_dot = *start == '/' && start > text && start[-1] == '.';
    return (starts_name_in_text && starts_name_in_file) || follows_dot ? at - start + (name == file) : -1;
}

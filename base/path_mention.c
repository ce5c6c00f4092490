#include "base/path_mention.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_in_name(char c)
{
    return g_ascii_isalnum(c) || (guchar)c >= 0x80 || (c && strchr("_-.@+", c));
}

int64_t path_mention_fit(const char *text, const char *at, const char *file)
{
    const char *name = path_last_name(file);
    const char *after = at + strlen(name), *start = at;
    if (is_in_name(after[*after == '.']))
        return -1;
    while (start > text && name > file && start[-1] == name[-1]) {
        start--;
        name--;
    }
    bool is_whole_in_text = start == text || !is_in_name(start[-1]);
    bool is_whole_in_file = name == file || name[-1] == '/';
    bool follows_dot = *start == '/' && start > text && start[-1] == '.';
    return (is_whole_in_text && is_whole_in_file) || follows_dot ? at - start + (name == file) : -1;
}

#include "client/user_input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

enum {
    READ_BYTES = 65536,
};

static bool fail_unreadable(const char *path, GError **error)
{
    return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "cannot read %s", path);
}

static bool fail_over_limit(const char *path, size_t limit, GError **error)
{
    size_t mebibytes = limit >> 20;
    return fail(error, ERROR_LIMIT, "%s is over the limit of %zu %s", path,
                mebibytes ? mebibytes : limit >> 10, mebibytes ? "MiB" : "KiB");
}

static bool read_all(int fd, const char *path, size_t limit, Bytes *content, Arena *arena, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(READ_BYTES);
    for (ssize_t size; (size = read(fd, chunk, READ_BYTES));) {
        if (size < 0)
            return fail_unreadable(path, error);
        if (text->len + (size_t)size > limit)
            return fail_over_limit(path, limit, error);
        g_string_append_len(text, chunk, size);
    }
    *content = (Bytes){arena_copy(arena, text->str, text->len), text->len};
    return true;
}

bool user_file_read(const char *path, size_t limit, Bytes *content, Arena *arena, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_unreadable(path, error) : read_all(fd, path, limit, content, arena, error);
}

bool user_file_or_input(const char *path, size_t limit, Bytes *content, Arena *arena, GError **error)
{
    return g_str_equal(path, "-") ? read_all(STDIN_FILENO, "standard input", limit, content, arena, error)
                                  : user_file_read(path, limit, content, arena, error);
}

Bytes user_text_as_utf8(Bytes text, Arena *arena)
{
    if (text.size < 2 || (memcmp(text.data, "\xff\xfe", 2) != 0 && memcmp(text.data, "\xfe\xff", 2) != 0))
        return text;
    size_t size = 0;
    char *converted = g_convert(text.data, (gssize)text.size, "UTF-8", "UTF-16", NULL, &size, NULL);
    return converted ? (Bytes){arena_take(arena, converted), size} : text;
}

const char *user_path(const char *path, const char *directory, Arena *arena)
{
    if (g_str_equal(path, "~") || g_str_has_prefix(path, "~/"))
        path = arena_printf(arena, "%s%s", g_get_home_dir(), path + 1);
    return arena_take(arena, g_canonicalize_filename(path, directory));
}

TextList user_list(TextList texts, Arena *arena)
{
    TextList items = {0};
    LIST_EACH (text, texts) {
        g_auto(GStrv) parts = g_strsplit_set(*text, ",", -1);
        for (char **part = parts; *part; part++)
            if (*g_strstrip(*part))
                *LIST_PUSH(arena, &items) = arena_text(arena, *part);
    }
    return items;
}

bool user_words(const char *text, TextList *words, Arena *arena, GError **error)
{
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(text, NULL, &argv, NULL))
        return fail(error, ERROR_INVALID, "it must be words, quoted as in a shell");
    *words = (TextList){0};
    for (char **word = argv; *word; word++)
        *LIST_PUSH(arena, words) = arena_text(arena, *word);
    return true;
}

static size_t item_size(const char *text)
{
    size_t size = 0;
    for (int depth = 0; text[size] && (text[size] != ',' || depth > 0); size++)
        depth += (text[size] == '{') - (text[size] == '}');
    return size;
}

void user_split(const char *value, TextList *items, Arena *arena)
{
    for (const char *at = value; *at; at += *at == ',') {
        size_t size = item_size(at);
        char *item = g_strstrip(arena_copy(arena, at, size));
        if (*item)
            *LIST_PUSH(arena, items) = item;
        at += size;
    }
}

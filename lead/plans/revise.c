#include "lead/plans/revise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "client/user_input.h"
#include "schemas/protocol.h"

enum {
    MAX_TRIES = 5,
    NEW_MODE = 0666,
    MODE_BITS = 0777,
};

static bool read_text(const char *path, Span *text, Arena *arena, GError **error)
{
    Bytes content = {"", 0};
    bool is_read = !g_file_test(path, G_FILE_TEST_EXISTS) ||
                   user_file_read(path, LIMIT_SCRATCHPAD_BYTES, &content, arena, error);
    *text = (Span){content.data, content.size};
    return is_read;
}

static bool is_same(Span a, Span b)
{
    return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

static bool write_copy(const char *copy, const char *path, Span text, GError **error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && access(path, W_OK) != 0)
        return fail_errno(error, ERROR_FORBIDDEN, "cannot write %s", path);
    unlink(copy);
    g_auto(Descriptor) fd = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : NEW_MODE);
    /* Only root can change a file's owner. */
    if (fd >= 0 &&
        (!exists || ((fchown(fd, old.st_uid, old.st_gid) == 0 || errno == EPERM) &&
                     fchmod(fd, old.st_mode & MODE_BITS) == 0)) &&
        write_all(fd, text.data, text.size) && fsync(fd) == 0)
        return true;
    error_set_errno(error, ERROR_STORAGE, "cannot write %s", path);
    unlink(copy);
    return false;
}

/*
 * A link in the repository must not redirect agents' text into another file, such as a shell's start-up file.
 */
static bool check_target(const char *path, const char *target, GError **error)
{
    if (!target)
        return !g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
               fail(error, ERROR_NOT_FOUND, "%s is a link that leads nowhere", path);
    const char *extension = strrchr(path, '.');
    return (g_file_test(target, G_FILE_TEST_IS_REGULAR) && g_str_has_suffix(target, extension)) ||
           fail(error, ERROR_FORBIDDEN, "%s leads to %s, which is not a %s file", path, target, extension);
}

bool file_revise(const char *path, Reviser revise, void *data, GError **error)
{
    g_autofree char *target = realpath(path, NULL);
    if (!check_target(path, target, error))
        return false;
    path = target ? target : path;
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    /* The name is fixed, so that the next write replaces whatever a crash left behind. */
    g_autofree char *copy = g_strdup_printf("%s/.%s.squadbus", folder, name);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        g_autoptr(Arena) arena = arena_new();
        Span text, revised, current_text;
        if (!read_text(path, &text, arena, error))
            return false;
        revised = text;
        if (!revise(data, text, &revised, arena, error))
            return false;
        if (is_same(text, revised))
            return true;
        if (!write_copy(copy, path, revised, error))
            return false;
        if (!read_text(path, &current_text, arena, NULL) || !is_same(text, current_text)) {
            unlink(copy);
            continue;
        }
        if (rename(copy, path) == 0)
            return folder_sync(folder, error);
        error_set_errno(error, ERROR_STORAGE, "cannot replace %s", path);
        unlink(copy);
        return false;
    }
    return fail(error, ERROR_CONFLICT, "%s keeps changing", path);
}

#include "worker-shim/sandbox/untrusted_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

int untrusted_enter(int folder, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path ? path : "", "/", -1);
    for (char **name = names; *name; name++) {
        g_auto(Descriptor) parent = folder;
        mkdirat(parent, *name, S_IRWXU);
        folder = openat(parent, *name, FOLDER_FLAGS);
    }
    return folder;
}

int untrusted_open_deepest(const char *top, char *path)
{
    int folder = open(top, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (char *name = path + 1, *end; (end = strchr(name, '/')); name = end + 1) {
        *end = '\0';
        int inner = openat(folder, name, FOLDER_FLAGS);
        if (inner < 0)
            break;
        *end = '/';
        descriptor_close(folder);
        folder = inner;
    }
    return folder;
}

/*
 * Calls `visit` for each entry of `ours` and the same name in `theirs`. Returns the count, or -1 on failure.
 */
static int visit_entries(const char *ours, const char *theirs, bool (*visit)(const char *, const char *))
{
    g_auto(Descriptor) folder = open(theirs, FOLDER_FLAGS);
    g_autoptr(GDir) entries = folder < 0 ? NULL : g_dir_open(ours, 0, NULL);
    int count = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries)); count++) {
        g_autofree char *our_entry = g_build_filename(ours, name, NULL),
                        *their_entry = short_path(folder, name);
        if (visit && !visit(our_entry, their_entry))
            return -1;
    }
    return entries ? count : -1;
}

/* A file's contents, or a link's target. NULL for anything else. */
static GBytes *read_content(const char *path)
{
    char *target = g_file_read_link(path, NULL);
    if (target)
        return g_bytes_new_take(target, strlen(target) + 1);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool untrusted_copy(const char *from, const char *to)
{
    struct stat status;
    if (lstat(from, &status) != 0)
        return false;
    if (S_ISDIR(status.st_mode))
        return mkdir(to, S_IRWXU) == 0 && visit_entries(from, to, untrusted_copy) >= 0;
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return true;
    g_autoptr(GBytes) content = read_content(from);
    if (!content)
        return false;
    if (S_ISLNK(status.st_mode))
        return symlink(g_bytes_get_data(content, NULL), to) == 0;
    g_auto(Descriptor) copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & S_IRWXU);
    return copy >= 0 && write_all(copy, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

bool untrusted_equal(const char *ours, const char *theirs)
{
    struct stat our_status = {0}, their_status = {0};
    lstat(ours, &our_status);
    lstat(theirs, &their_status);
    if ((our_status.st_mode ^ their_status.st_mode) & (S_IFMT | S_IXUSR))
        return false;
    if (S_ISDIR(our_status.st_mode)) {
        int count = visit_entries(ours, theirs, untrusted_equal);
        return count >= 0 && count == visit_entries(theirs, ours, NULL);
    }
    g_autoptr(GBytes) our_content = read_content(ours);
    g_autoptr(GBytes) their_content = read_content(theirs);
    return !our_status.st_mode || (our_content && their_content && g_bytes_equal(our_content, their_content));
}

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

void descriptor_close(Descriptor fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}

bool folder_has(const char *folder, const char *name)
{
    struct stat status;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return lstat(path, &status) == 0;
}

bool folder_make(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 ||
           fail_errno(error, ERROR_STORAGE, "cannot create %s", path);
}

bool folder_sync(const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, ERROR_STORAGE, "cannot sync %s", path);
}

/* nftw is not used, because it cannot enter or empty a folder that an agent's tools have made read-only. */
static bool remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd >= 0 ? fdopendir(fd) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
            !remove_at(fd, entry->d_name))
            return false;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT;
}

bool tree_remove(const char *path, GError **error)
{
    return remove_at(AT_FDCWD, path) || fail_errno(error, ERROR_STORAGE, "cannot remove %s", path);
}

bool file_save(const char *path, const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return g_file_set_contents_full(path, text, -1, flags, 0600, &cause) ||
           fail(error, ERROR_STORAGE, "%s", cause->message);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

int memory_file(const void *data, size_t size)
{
    g_auto(Descriptor) file = memfd_create("input", MFD_CLOEXEC);
    bool is_ready = file >= 0 && write_all(file, data, size) && lseek(file, 0, SEEK_SET) == 0;
    return is_ready ? g_steal_fd(&file) : -1;
}

/* This takes an open-file-description lock, which unlike flock can be tested without being taken. */
int file_lock(const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct flock whole_file = {.l_type = F_WRLCK};
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &whole_file) == 0)
        return g_steal_fd(&fd);
    error_set_errno(error, errno == EAGAIN ? ERROR_CONFLICT : ERROR_STORAGE, "cannot lock %s", path);
    return -1;
}

bool file_is_locked(const char *path)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock whole_file = {.l_type = F_WRLCK};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole_file) == 0 && whole_file.l_type != F_UNLCK;
}

char *short_path(int folder_fd, const char *name)
{
    return g_strdup_printf("/proc/self/fd/%d/%s", folder_fd, name);
}

int socket_open(const char *path, bool listening, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_auto(Descriptor) folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(Descriptor) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listening ? SOCK_NONBLOCK : 0), 0);
    g_autofree char *reachable_path = short_path(folder_fd, name);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, reachable_path, sizeof address.sun_path);
    if (listening ? bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                  : connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return g_steal_fd(&fd);
    error_set_errno(error, ERROR_UNREACHABLE, "cannot %s %s", listening ? "listen on" : "connect to", path);
    return -1;
}

int file_lock_waiting(const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
        return g_steal_fd(&fd);
    error_set_errno(error, ERROR_FAILED, "cannot lock %s", path);
    return -1;
}

bool copy_all(int to, int from, off_t size)
{
    errno = 0;
    for (ssize_t count = 1; size > 0 && count > 0; size -= MAX(count, 0))
        count = sendfile(to, from, NULL, (size_t)MIN(size, G_MAXINT32));
    return size == 0;
}

bool file_copy(int source, const char *path, GError **error)
{
    struct stat status;
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    g_auto(Descriptor) copy = fstat(source, &status) == 0
                                  ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777)
                                  : -1;
    return (copy >= 0 && copy_all(copy, source, status.st_size)) ||
           fail_errno(error, ERROR_FAILED, "cannot write %s", path);
}

int file_open_below(const char *folder, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    g_auto(Descriptor) fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (char **name = names; *name && fd >= 0; name++) {
        g_auto(Descriptor) parent = fd;
        fd = g_str_equal(*name, "..") ? -1
                                      : openat(parent, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    }
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? g_steal_fd(&fd) : -1;
}

/*
 * Preloaded into a broker, makes its writes or syncs fail. The order is the target of the link that
 * $SHAKY_DISK names, such as "sync 5" for EIO. Each failure adds a byte to the file $SHAKY_DISK_COUNT.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* Only every other call, at random, so that a commit fails at any of its steps. */
static bool fails(const char *kind)
{
    char order[NAME_MAX] = "";
    const char *link = getenv("SHAKY_DISK"), *counter = getenv("SHAKY_DISK_COUNT");
    if (!link || !counter || strcmp(program_invocation_short_name, "squadbus-broker") != 0 ||
        readlink(link, order, sizeof order - 1) < 0 || strncmp(order, kind, strlen(kind)) != 0 ||
        arc4random_uniform(2))
        return false;
    int count = open(counter, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (write(count, kind, 1) != 1)
        abort();
    close(count);
    errno = (int)strtol(order + strlen(kind), NULL, 10);
    return true;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return fails("write") ? -1 : REAL(pwrite)(fd, buf, n, offset);
}

ssize_t writev(int fd, const struct iovec *iovec, int count)
{
    return fails("write") ? -1 : REAL(writev)(fd, iovec, count);
}

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
    return fails("write") ? -1 : REAL(pwritev)(fd, iovec, count, offset);
}

int fdatasync(int fildes)
{
    return fails("sync") ? -1 : REAL(fdatasync)(fildes);
}

int fsync(int fd)
{
    return fails("sync") ? -1 : REAL(fsync)(fd);
}

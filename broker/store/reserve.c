#include "broker/store/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"

enum {
    RESERVE_BYTES = 2 << 20,
    STEP_BYTES = 64 << 10,
};

static int open_reserve(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "reserve", NULL);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

bool reserve_fill(const char *folder)
{
    g_auto(Descriptor) fd = open_reserve(folder);
    off_t size = lseek(fd, 0, SEEK_END);
    while (size >= 0 && size < RESERVE_BYTES && posix_fallocate(fd, size, STEP_BYTES) == 0)
        size += STEP_BYTES;
    return size >= RESERVE_BYTES;
}

void reserve_release(const char *folder)
{
    g_auto(Descriptor) fd = open_reserve(folder);
    if (fd >= 0 && ftruncate(fd, 0) == 0)
        fsync(fd);
}

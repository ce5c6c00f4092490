#include "lead/render/diversion.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

Diversion diversion_begin(int fd)
{
    fflush(stdout);
    int original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (original < 0 || dup2(fd, STDOUT_FILENO) < 0)
        g_error("cannot divert standard output: %s", g_strerror(errno));
    return (Diversion){screen_open(false), original};
}

bool diversion_end(Diversion *diversion)
{
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    clearerr(stdout);
    dup2(diversion->original, STDOUT_FILENO);
    descriptor_close(diversion->original);
    return written;
}

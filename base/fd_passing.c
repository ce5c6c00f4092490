#include "base/fd_passing.h"

#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct msghdr make_message(struct iovec *data, void *control, size_t count)
{
    return (struct msghdr){.msg_iov = data,
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = CMSG_SPACE(count * sizeof(int))};
}

bool fds_send(int socket, const void *bytes, size_t size, const void *fds, size_t count)
{
    struct cmsghdr *header = g_alloca0(CMSG_SPACE(count * sizeof(int)));
    struct iovec data = {(void *)bytes, size};
    struct msghdr message = make_message(&data, header, count);
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), fds, count * sizeof(int));
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

bool fds_receive(int socket, void *bytes, size_t size, void *fds, size_t count)
{
    struct cmsghdr *header = g_alloca0(CMSG_SPACE(count * sizeof(int)));
    struct iovec data = {bytes, size};
    struct msghdr message = make_message(&data, header, count);
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (received == (ssize_t)size && header->cmsg_len == CMSG_LEN(count * sizeof(int))) {
        memcpy(fds, CMSG_DATA(header), count * sizeof(int));
        return true;
    }
    /* The message is incomplete, so any descriptors that did arrive must not be leaked. */
    for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; i++)
        close(((const int *)(void *)CMSG_DATA(header))[i]);
    return false;
}

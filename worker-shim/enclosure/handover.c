#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "worker-shim/enclosure/ends.h"

/* Argv, environment and directory, as bytes: they need not be UTF-8. */
#define WORDS_TYPE "(aayaayay)"

enum {
    FDS_BYTES = HANDED_COUNT * sizeof(int),
};

typedef struct {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(FDS_BYTES)];
    struct msghdr message;
} Packet;

static struct msghdr *packet_init(Packet *packet)
{
    *packet = (Packet){
        .data = {&packet->byte, 1},
        .message = {.msg_iov = &packet->data,
                    .msg_iovlen = 1,
                    .msg_control = packet->control,
                    .msg_controllen = sizeof packet->control},
    };
    return &packet->message;
}

bool handover_send(int socket, const Program *program, int signals, GError **error)
{
    g_autoptr(GVariant) words = g_variant_ref_sink(
        g_variant_new("(^aay^aay^ay)", program->argv, program->environment, program->directory));
    g_auto(Descriptor) file = memfd_create("words", MFD_CLOEXEC);
    int fds[HANDED_COUNT] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, signals, file};
    Packet packet;
    struct cmsghdr *header = CMSG_FIRSTHDR(packet_init(&packet));
    header->cmsg_len = CMSG_LEN(FDS_BYTES);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), fds, FDS_BYTES);
    return (file >= 0 && write_all(file, g_variant_get_data(words), g_variant_get_size(words)) &&
            sendmsg(socket, &packet.message, MSG_NOSIGNAL) == 1) ||
           fail_errno(error, ERROR_FAILED, "cannot hand over %s", program->argv[0]);
}

bool handover_receive(int socket, Handover *handover, GError **error)
{
    Packet packet;
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, packet_init(&packet), MSG_CMSG_CLOEXEC));
    const struct cmsghdr *header = size == 1 ? CMSG_FIRSTHDR(&packet.message) : NULL;
    if (!header || header->cmsg_len != CMSG_LEN(FDS_BYTES))
        return fail(error, ERROR_FAILED, "it was handed no program");
    memcpy(handover->fds, CMSG_DATA(header), FDS_BYTES);
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(handover->fds[HANDED_WORDS], FALSE, error);
    if (!file)
        return false;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autoptr(GVariant) words =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(WORDS_TYPE), bytes, FALSE));
    g_variant_get(words, "(^aay^aay^ay)", &handover->argv, &handover->environment, &handover->directory);
    return true;
}

void handover_clear(Handover *handover)
{
    for (size_t i = 0; handover->argv && i < HANDED_COUNT; i++)
        close(handover->fds[i]);
    g_strfreev(handover->argv);
    g_strfreev(handover->environment);
    g_free(handover->directory);
}

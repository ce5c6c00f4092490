#include "worker-shim/worker/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "schemas/types.h"

#define CUT_MARK "\n[squadbus: the output is cut here, at the limit of 256 MiB]\n"

enum {
    HEAD_AND_TAIL_BYTES = 32768,
};

struct Capture {
    char *path;
    int fd, write_errno;
    bool is_long, keeps_bytes;
    int64_t size;
    GString *head; /* the whole output, until `is_long` is set */
    GString *tail;
};

Capture *capture_new(const char *path, bool keeps_bytes)
{
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){.path = g_strdup(path),
                         .fd = -1,
                         .head = g_string_new(NULL),
                         .tail = g_string_new(NULL),
                         .keeps_bytes = keeps_bytes};
    return capture;
}

void capture_free(Capture *capture)
{
    if (capture->fd >= 0) {
        close(capture->fd);
        unlink(capture->path);
    }
    g_string_free(capture->head, TRUE);
    g_string_free(capture->tail, TRUE);
    g_free(capture->path);
    g_free(capture);
}

static void append_to_file(Capture *capture, const char *bytes, size_t size)
{
    if (!capture->write_errno && !write_all(capture->fd, bytes, size))
        capture->write_errno = errno;
}

static void copy_to_file(Capture *capture)
{
    capture->fd = open(capture->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    capture->write_errno = capture->fd < 0 ? errno : 0;
    append_to_file(capture, capture->head->str, capture->head->len);
}

static void spill_to_file(Capture *capture)
{
    GString *output = capture->head;
    capture->is_long = true;
    copy_to_file(capture);
    text_keep_tail(capture->tail, output->str, output->len, HEAD_AND_TAIL_BYTES);
    g_string_truncate(output, HEAD_AND_TAIL_BYTES);
}

void capture_add(Capture *capture, const char *bytes, size_t size)
{
    int64_t room = LIMIT_OUTPUT_BYTES - capture->size;
    capture->size += (int64_t)size;
    if (!capture->is_long) {
        g_string_append_len(capture->head, bytes, (gssize)size);
        if (capture->size > LIMIT_TEXT_BYTES)
            spill_to_file(capture);
        return;
    }
    text_keep_tail(capture->tail, bytes, size, HEAD_AND_TAIL_BYTES);
    if (room > 0)
        append_to_file(capture, bytes, MIN(size, (size_t)room));
}

static char *valid_text(const GString *bytes)
{
    return g_utf8_make_valid(bytes->str, (gssize)bytes->len);
}

const char *capture_finish(Capture *capture)
{
    /*
     * The text may be longer than the output, as each invalid byte becomes a three-byte replacement
     * character.
     */
    g_autofree char *text = valid_text(capture->head);
    if (strlen(text) > LIMIT_TEXT_BYTES)
        spill_to_file(capture);
    if (capture->keeps_bytes && !capture->is_long &&
        !g_utf8_validate_len(capture->head->str, capture->head->len, NULL))
        copy_to_file(capture);
    if (capture->size > LIMIT_OUTPUT_BYTES)
        append_to_file(capture, CUT_MARK, strlen(CUT_MARK));
    return capture->fd >= 0 && !capture->write_errno ? capture->path : NULL;
}

const char *capture_loss(const Capture *capture)
{
    if (capture->write_errno)
        return g_strerror(capture->write_errno);
    return capture->size > LIMIT_OUTPUT_BYTES ? "it is longer than the limit of 256 MiB" : NULL;
}

char *capture_text(const Capture *capture, const char *loss_reason)
{
    g_autofree char *head = valid_text(capture->head);
    if (!capture->is_long)
        return g_steal_pointer(&head);
    g_autofree char *tail = valid_text(capture->tail);
    loss_reason = capture->write_errno ? g_strerror(capture->write_errno) : loss_reason;
    const char *how_to_read = capture->size > LIMIT_OUTPUT_BYTES
                                  ? "the output is cut at the limit of 256 MiB, and "
                                    "`lead task get --output` prints that much"
                                  : "`lead task get --output` prints it all";
    return g_strdup_printf("%s\n[squadbus: %" PRId64 " bytes are left out here; %s%s]\n%s", head,
                           capture->size - (int64_t)(capture->head->len + capture->tail->len),
                           loss_reason ? "they could not be kept: " : "",
                           loss_reason ? loss_reason : how_to_read, tail);
}

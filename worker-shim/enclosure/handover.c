#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "worker-shim/enclosure/descriptors.h"
#include "worker-shim/enclosure/ends.h"

/* Argv, environment and directory, as bytes: they need not be UTF-8. */
#define WORDS_TYPE "(aayaayay)"

bool handover_send(int socket, const Program *program, int signals, GError **error)
{
    g_autoptr(GVariant) words = g_variant_ref_sink(
        g_variant_new("(^aay^aay^ay)", program->argv, program->environment, program->directory));
    g_auto(Descriptor) file = memfd_create("words", MFD_CLOEXEC);
    int fds[HANDED_COUNT] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, signals, file};
    return (file >= 0 && write_all(file, g_variant_get_data(words), g_variant_get_size(words)) &&
            descriptors_send(socket, "", 1, fds, HANDED_COUNT)) ||
           fail_errno(error, ERROR_FAILED, "cannot hand over %s", program->argv[0]);
}

bool handover_receive(int socket, Handover *handover, GError **error)
{
    if (!descriptors_receive(socket, &(char){0}, 1, handover->fds, HANDED_COUNT))
        return fail(error, ERROR_FAILED, "it was handed no program");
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

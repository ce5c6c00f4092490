#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd_passing.h"
#include "base/files.h"
#include "worker-shim/exec/request.h"

/* The argv, environment and directory are sent as bytes, because they need not be UTF-8. */
#define PAYLOAD_TYPE "(aayaayay)"

bool exec_request_send(int socket, const Program *program, int signals, GError **error)
{
    g_autoptr(GVariant) payload = g_variant_ref_sink(
        g_variant_new("(^aay^aay^ay)", program->argv, program->environment, program->directory));
    g_auto(Descriptor) file = memfd_create("words", MFD_CLOEXEC);
    int fds[PASSED_COUNT] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, signals, file};
    return (file >= 0 && write_all(file, g_variant_get_data(payload), g_variant_get_size(payload)) &&
            fds_send(socket, "", 1, fds, PASSED_COUNT)) ||
           fail_errno(error, ERROR_FAILED, "cannot send %s to its container or pane", program->argv[0]);
}

bool exec_request_receive(int socket, ExecRequest *request, GError **error)
{
    if (!fds_receive(socket, &(char){0}, 1, request->fds, PASSED_COUNT))
        return fail(error, ERROR_FAILED, "the wrapper sent no program");
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(request->fds[PASSED_PAYLOAD], FALSE, error);
    if (!file)
        return false;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autoptr(GVariant) payload =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(PAYLOAD_TYPE), bytes, FALSE));
    g_variant_get(payload, "(^aay^aay^ay)", &request->argv, &request->environment, &request->directory);
    return true;
}

void exec_request_clear(ExecRequest *request)
{
    for (size_t i = 0; request->argv && i < PASSED_COUNT; i++)
        close(request->fds[i]);
    g_strfreev(request->argv);
    g_strfreev(request->environment);
    g_free(request->directory);
}

/* The wrapper and the init process, and the request that passes between them. */
#pragma once

#include "worker-shim/exec/exec.h"

/* Variables of the wrapper. It carries the program's own variables under PROGRAM_PREFIX. */
#define JOB_VARIABLE "SQUADBUS_ENCLOSURE"
#define PROGRAM_PREFIX "SQUADBUS_ENCLOSED_"

typedef enum {
    PASSED_INPUT,
    PASSED_OUTPUT,
    PASSED_ERRORS,
    PASSED_SIGNALS,
    PASSED_PAYLOAD,
    PASSED_COUNT,
} PassedFd;

typedef struct {
    int fds[PASSED_COUNT];
    char **argv, **environment;
    char *directory;
} ExecRequest;

/* Sends the program together with our own standard input, output and error. */
bool exec_request_send(int socket, const Program *program, int signals, GError **error);
bool exec_request_receive(int socket, ExecRequest *request, GError **error);
void exec_request_clear(ExecRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExecRequest, exec_request_clear)

/* These return the exit status. Before init exits, it sends the wrapper the program's status from waitpid. */
int wrapper_run(const char *const *argv, GError **error);
int init_run(const char *socket, bool is_pane, GError **error);

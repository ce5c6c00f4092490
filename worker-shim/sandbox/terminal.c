#include "worker-shim/sandbox/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "worker-shim/sandbox/backend.h"

const char *const *sandbox_terminal_argv(const Confinement *confinement, const char *const *argv,
                                         Arena *arena)
{
    if (!confinement->has_terminal)
        return argv;
    Command command = {.arena = arena};
    ADD(&command, sandbox_shim(confinement, arena), ON_TERMINAL_COMMAND);
    text_list_add_all(arena, &command.words, argv);
    *LIST_PUSH(arena, &command.words) = NULL;
    return command.words.items;
}

void sandbox_run_on_terminal(char **argv, GError **error)
{
    /* This fails harmlessly if the process leads a session already. */
    setsid();
    if ((!isatty(STDIN_FILENO) || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
        dup2(STDOUT_FILENO, STDERR_FILENO) >= 0)
        execvp(argv[0], argv);
    error_set_errno(error, ERROR_FAILED, "cannot run %s in the sandbox", argv[0]);
}

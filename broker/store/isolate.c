#include "broker/store/isolate.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/program.h"
#include "broker/store/internal.h"

/* The child's exit status: one of these, or else the ErrorCode of its job. */
enum {
    EXIT_DONE = 100,
    EXIT_CUT_SHORT,
    EXIT_CRASHED,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static void on_crash(int number)
{
    _exit(number == SIGBUS ? EXIT_CUT_SHORT : EXIT_CRASHED);
}

static G_NORETURN void run_child(pid_t parent, int fd, IsolatedJob job, void *state, size_t size)
{
    static const int CRASH_SIGNALS[] = {SIGBUS, SIGSEGV, SIGABRT, SIGFPE};
    for (size_t i = 0; i < G_N_ELEMENTS(CRASH_SIGNALS); i++)
        signal(CRASH_SIGNALS[i], on_crash);
    /* The child shares its parent's locks, so it must not outlive the parent. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(ERROR_FAILED);

    GError *error = NULL;
    bool done = job(state, &error);
    if (!write_all(fd, state, size) || (!done && !write_all(fd, error->message, strlen(error->message))))
        _exit(ERROR_FAILED);
    _exit(done ? EXIT_DONE : (int)error_code(error));
}

static bool check_exit(const char *folder, int status, const char *message, GError **error)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == EXIT_DONE)
        return true;
    if (code == EXIT_CUT_SHORT)
        return fail_damaged(error, folder, "its file is cut short, or the disk cannot read it");
    if (code == EXIT_CRASHED)
        return fail_damaged(error, folder, "its pages make no sense");
    if (code >= 0 && message)
        return fail(error, (ErrorCode)code, "%s", message);
    g_autofree char *exit_text = exit_describe(status);
    return fail(error, ERROR_UNREACHABLE, "the process that read the store in %s %s", folder, exit_text);
}

bool run_isolated(const char *folder, IsolatedJob job, void *state, size_t size, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_UNREACHABLE, "cannot read the store in %s", folder);
    /* If our parent left SIGCHLD ignored, the child's exit status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        run_child(parent, ends[1], job, state, size);
    descriptor_close(ends[1]);
    g_autoptr(FILE) from_child = fdopen(ends[0], "r");
    if (child < 0 || !from_child)
        return fail_errno(error, ERROR_UNREACHABLE, "cannot read the store in %s", folder);

    g_autofree char *message = NULL;
    bool has_message =
        fread(state, 1, size, from_child) == size && getdelim(&message, &(size_t){0}, '\0', from_child) > 0;
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return check_exit(folder, status, has_message ? message : NULL, error);
}

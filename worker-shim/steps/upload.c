#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "client/blob.h"
#include "client/step.h"
#include "worker-shim/steps/steps.h"

static char *upload(Arena *arena, GError **error)
{
    /* It would wait for the broker for ever, with nobody to hear of it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ShimJob job;
    if (!step_read_job(&SHIM_JOB_TYPE, &job, arena, error))
        return NULL;
    if (job.parent && job.parent != getppid()) {
        error_set(error, ERROR_FAILED, "the worker that asked for the upload has ended");
        return NULL;
    }
    g_autoptr(Client) client = client_new(&(ClientOptions){.credentials = job.credentials});
    return blob_upload(client, job.path, error);
}

int step_upload(void)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *hash = upload(arena, &error);
    puts(hash ? hash : error->message);
    return hash ? STATUS_DONE : STATUS_FAILED;
}

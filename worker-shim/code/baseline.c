/* Trying the gates on the base, before any agent starts. */
#include "base/error.h"
#include "client/step.h"
#include "worker-shim/code/steps.h"

/* All of them, as the lead is told which fail. */
bool baseline_try_gates(const CodeStep *step, GError **error)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    LIST_EACH (gate, step->job.checks->gates) {
        CheckJob one = {step->job.checks->confinement, step->job.checks->inputs, .gates = {gate, 1, 1},
                        .on_base = true};
        const char *notes;
        g_autoptr(GError) cause = NULL;
        if (checks_run(&one, &notes, step->arena, &cause))
            continue;
        if (error_code(cause) != ERROR_VETOED)
            return fail(error, ERROR_FAILED, "%s", cause->message);
        g_string_append_printf(failures, "%son the base commit, %s", failures->len ? "\n" : "",
                               cause->message);
    }
    return !failures->len || fail(error, ERROR_VETOED, "%s", failures->str);
}

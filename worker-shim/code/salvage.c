/* Saving the worktrees of members that have ended, and removing them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "worker-shim/code/loans.h"
#include "worker-shim/code/records.h"
#include "worker-shim/code/steps.h"

/* What git cannot save stays on the disk under another name, and the lead is told where. */
static bool set_aside(const Checkout *checkout, const char *why, GError **error)
{
    const char *path = checkout_path(checkout);
    const char *kept = arena_printf(checkout->arena, "%s.kept-%" PRId64, path, clock_wall());
    if (!mirror_lend(checkout->depot.mirror.directory, strrchr(kept, '/') + 1, kept, checkout->arena, error))
        return false;
    if (rename(path, kept) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot rename %s", path);
    worktree_forget(checkout->name);
    const char *note =
        arena_printf(checkout->arena, "its files are kept in %s on %s, as %s", kept, g_get_host_name(), why);
    return work_send(
        checkout,
        (Parcel){.kind = PARCEL_SAVED, .error = arena_take(checkout->arena, g_utf8_make_valid(note, -1))},
        error);
}

static bool salvage(const CodeStep *step, const char *name, GError **error)
{
    g_auto(Descriptor) lock = worktree_lock(name, error);
    Checkout checkout;
    if (lock < 0 || !worktree_is_recorded(name))
        return lock >= 0;
    if (!checkout_open(&checkout, name, NULL, step->client, step->arena, error))
        return false;
    const char *path = checkout_path(&checkout);
    g_autoptr(GError) cause = NULL;
    bool whole = true;
    /* If only the upload has failed, the next salvage tries again. */
    if (access(path, F_OK) == 0 && !work_save(&checkout, &whole, &cause) && whole)
        return fail(error, ERROR_FAILED, "the work in %s is not saved yet: %s", path, cause->message);
    if (!whole)
        return set_aside(&checkout, cause ? cause->message : "they include a repository of their own", error);
    worktree_forget(name);
    mirror_take_back(checkout.depot.mirror.directory, name, step->arena);
    return tree_remove(path, error);
}

bool code_salvage(const CodeStep *step, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (name, step->job.names) {
        g_autoptr(GError) cause = NULL;
        if (!salvage(step, *name, &cause))
            puts(cause->message);
    }
    return true;
}

bool code_prune(const CodeStep *step, G_GNUC_UNUSED GError **error)
{
    mirror_drop(depot_mirror_path(step->job.code, step->arena), step->arena);
    return true;
}

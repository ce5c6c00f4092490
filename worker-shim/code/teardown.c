/* Saves the worktrees of members that have ended, and removes them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "client/call.h"
#include "worker-shim/code/first_checkout.h"
#include "worker-shim/code/mirror_cleanup.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/sandbox/trusted_settings.h"

static const char *marked_path(const Checkout *checkout, const char *mark)
{
    return arena_printf(checkout->arena, "%s%s%" PRId64, checkout_path(checkout), mark, clock_wall());
}

/* The folder becomes the user's: no member gets it, and no host removes it. */
static bool keep_for_user(const Checkout *checkout, const char *kept_path, GError **error)
{
    const char *path = checkout_path(checkout);
    if (!mirror_add_borrower(checkout->sync.mirror.directory, strrchr(kept_path, '/') + 1, kept_path,
                             checkout->arena, error))
        return false;
    if (rename(path, kept_path) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot rename %s", path);
    worktree_forget(checkout->name);
    return true;
}

/* What git cannot save stays on the disk under another name, and the lead is told where. */
static bool set_aside(const Checkout *checkout, const char *reason, GError **error)
{
    const char *kept_path = marked_path(checkout, WORKTREE_KEPT_MARK);
    const char *note = arena_printf(checkout->arena, "its files are kept in %s on %s, as %s", kept_path,
                                    g_get_host_name(), reason);
    return keep_for_user(checkout, kept_path, error) &&
           work_send(checkout,
                     (Parcel){.kind = PARCEL_SAVED,
                              .error = arena_take(checkout->arena, g_utf8_make_valid(note, -1))},
                     error);
}

/*
 * Keeps a worktree that the broker does not know. Even its uploaded work was lost with the broker's records.
 */
static bool keep_unrecorded(const Checkout *checkout, const WorktreeStanding *standing, GError **error)
{
    const WorktreeTerms *terms = &checkout->record.terms;
    /* A restore has told the user this path, so the folder moves only if its team could reuse the name. */
    bool keeps_path = terms->is_local && !standing->has_team;
    const char *kept_path = keeps_path ? checkout_path(checkout) : marked_path(checkout, WORKTREE_KEPT_MARK);
    if (!keep_for_user(checkout, kept_path, error))
        return false;
    log_line("the broker has no record of the worktree of %s, so it is kept in %s", terms->branch, kept_path);
    return true;
}

/* The folder is renamed first, so that a later step can recognise and finish an interrupted removal. */
static bool remove_worktree(const Checkout *checkout, GError **error)
{
    const char *path = checkout_path(checkout);
    if (rename(path, marked_path(checkout, WORKTREE_REMOVED_MARK)) != 0 && errno != ENOENT)
        return fail_errno(error, ERROR_FAILED, "cannot remove %s", path);
    worktree_forget(checkout->name);
    mirror_remove_borrower(checkout->sync.mirror.directory, checkout->name, checkout->arena);
    if (checkout->sync.code->own_mirror)
        mirror_remove_unless_borrowed(checkout->sync.mirror.directory, checkout->arena);
    g_autofree char *folder = g_path_get_dirname(path);
    TextList removed = worktrees_marked(folder, WORKTREE_REMOVED_MARK, checkout->arena);
    bool all_removed = true;
    LIST_EACH (each, removed) {
        /* Another step may be removing this one. */
        g_auto(Descriptor) held_lock = open(*each, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (held_lock < 0 || flock(held_lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            all_removed &= tree_remove(*each, all_removed ? error : NULL);
    }
    return all_removed;
}

static bool fetch_standing(const Checkout *checkout, WorktreeStanding *standing, GError **error)
{
    const Worktree *record = &checkout->record;
    WorktreeCheck request = {worktree_owner(checkout->name), record->terms.member, record->sources};
    g_autoptr(GError) cause = NULL;
    if (call_worktree_check(checkout->sync.client, &request, standing, checkout->arena, &cause))
        return true;
    /* A broker that has revoked our key still knows our team. */
    *standing = (WorktreeStanding){.has_team = true, .can_save = true};
    return (error_code(cause) == ERROR_REVOKED && !g_str_equal(cause->message, UNKNOWN_KEY_MESSAGE)) ||
           fail(error, ERROR_FAILED, "the worktree of %s stays in %s: %s", record->terms.branch,
                checkout_path(checkout), cause->message);
}

/* Agents stash their work to try the tests without it, and may be stopped before they take it back. */
static bool has_stash(const Checkout *checkout)
{
    struct stat log;
    return lstat(arena_printf(checkout->arena, "%s/.git/logs/refs/stash", checkout_path(checkout)), &log) ==
               0 &&
           log.st_size > 0;
}

static bool tear_down(const CodeStep *step, const char *name, GError **error)
{
    g_auto(Descriptor) lock = worktree_lock(name, error);
    Checkout checkout;
    if (lock < 0 || !worktree_is_recorded(name))
        return lock >= 0;
    if (!checkout_open(&checkout, name, NULL, step->client, step->arena, error))
        return false;
    const char *path = checkout_path(&checkout);
    first_checkouts_discard(path, step->arena);
    /* The shim may have ended before it had copied the history and removed the links that it read. */
    if (sync_is_borrowing(&checkout.sync))
        sync_fetch_base(&checkout.sync, NULL);
    if (!checkout_is_made(&checkout) || access(path, F_OK) != 0 || !checkout.record.terms.holds_work)
        return remove_worktree(&checkout, error);
    WorktreeStanding standing;
    /* The shim may have been killed while the trusted settings were in the worktree. */
    trusted_settings_take_out(path, NULL);
    if (!fetch_standing(&checkout, &standing, error))
        return false;
    if (!standing.can_save)
        return keep_unrecorded(&checkout, &standing, error);
    g_autoptr(GError) cause = NULL;
    bool is_fully_saved = true;
    /* If only the upload has failed, the worktree stays, and the next teardown tries again. */
    if (!checkout_is_unchanged(&checkout) && !work_save(&checkout, &is_fully_saved, &cause) && is_fully_saved)
        return fail(error, ERROR_FAILED, "the work in %s is not saved yet: %s", path, cause->message);
    if (!is_fully_saved)
        return set_aside(&checkout, cause ? cause->message : "they include a repository of their own", error);
    if (has_stash(&checkout))
        return set_aside(&checkout, "`git stash list` there shows work that is in no commit", error);
    return checkout_has_unsaved_branch(&checkout)
               ? set_aside(&checkout, "`git branch` there shows a branch with other commits", error)
               : remove_worktree(&checkout, error);
}

bool code_tear_down(const CodeStep *step, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (name, step->job.names) {
        g_autoptr(GError) cause = NULL;
        if (!tear_down(step, *name, &cause))
            puts(cause->message);
    }
    return true;
}

bool code_prune(const CodeStep *step, G_GNUC_UNUSED GError **error)
{
    mirror_remove_if_unused(codebase_mirror_path(step->job.code, step->arena), step->arena);
    return true;
}

/* What submitting and saving share, and saving itself. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "client/call.h"
#include "worker-shim/code/loans.h"
#include "worker-shim/code/records.h"
#include "worker-shim/code/steps.h"

const char *work_nested_repository(const Checkout *checkout, const char *tip)
{
    TextList changes = {0};
    git_list(&checkout->depot.mirror, GIT_WORDS("diff-tree", "-r", "-z", checkout->record.start, tip),
             &changes, NULL);
    for (size_t i = 0; i + 1 < changes.len; i += 2)
        if (g_regex_match_simple("^:\\d+ 160000 ", changes.items[i], 0, 0))
            return arena_take(checkout->arena, g_utf8_make_valid(changes.items[i + 1], -1));
    return NULL;
}

static bool has_private_file(const Checkout *checkout, const char *tip)
{
    const Worktree *record = &checkout->record;
    GitOutput found;
    GitCall call = {GIT_WORDS("--literal-pathspecs", "rev-list", "-1", "--full-history", tip, "--not",
                              record->start, "--"),
                    .more = record->private};
    return record->private.len && (!git_call(&checkout->depot.mirror, &call, &found, NULL) || found.size);
}

const char *work_tidy(const Checkout *checkout, const char *tip, const char *message, GError **error)
{
    const Depot *depot = &checkout->depot;
    const Worktree *record = &checkout->record;
    /* The commit with the conflict markers stays out of the history. */
    if (record->conflicted.len)
        return history_squash(&depot->mirror, &depot->signature, tip, record->parents, message, error);
    if (!git_contains(&depot->mirror, tip, record->start) || has_private_file(checkout, tip))
        return history_squash(&depot->mirror, &depot->signature, tip,
                              (TextList){&(const char *){record->start}, 1, 1}, message, error);
    return history_sign(&depot->mirror, &depot->signature, record->start, tip, error);
}

bool work_send(const Checkout *checkout, Parcel parcel, GError **error)
{
    const Worktree *record = &checkout->record;
    parcel.member = record->terms.member;
    parcel.task = record->task;
    parcel.since = record->start;
    parcel.needs = record->sources;
    return (!parcel.commit ||
            depot_upload(&checkout->depot, parcel.commit, record->parents, &parcel.blobs, error)) &&
           call_parcel_put(checkout->depot.client, &(ParcelPut){parcel, record->fence}, NULL, checkout->arena,
                           error);
}

static const char *unfinished(const Checkout *checkout)
{
    const Worktree *record = &checkout->record;
    return record->task ? arena_printf(checkout->arena, "Unfinished work of %s on task %" PRId64,
                                       record->terms.member, record->task)
                        : arena_printf(checkout->arena, "Unfinished work of %s", record->terms.member);
}

static bool save_commit(Checkout *checkout, const char *tip, GError **error)
{
    if (checkout_is_settled(checkout, tip))
        return true;
    const char *tidied = work_tidy(checkout, tip, unfinished(checkout), error);
    return tidied && work_send(checkout, (Parcel){.kind = PARCEL_SAVED, .commit = tidied}, error) &&
           checkout_settle(checkout, tip, error);
}

bool work_save(Checkout *checkout, bool *whole, GError **error)
{
    *whole = true;
    if (!checkout->record.terms.holds_work || checkout->record.in_flux)
        return true;
    const char *tip = checkout_collect(checkout, unfinished(checkout), error);
    *whole = tip && !work_nested_repository(checkout, tip);
    return tip && save_commit(checkout, tip, error);
}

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

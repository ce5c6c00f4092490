/* Saves unfinished work. The functions that rewrite and upload work are also used by submit.c. */
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "client/call.h"
#include "git/lfs.h"
#include "worker-shim/code/extras.h"
#include "worker-shim/code/left_out.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"

const char *work_nested_repository(const Checkout *checkout, const char *tip)
{
    TextList changes = {0};
    git_list_records(&checkout->sync.mirror, GIT_WORDS("diff-tree", "-r", "-z", checkout->record.start, tip),
                     &changes, NULL);
    /* Each change is a record of modes and then a path. The mode 160000 marks a nested repository. */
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
    return record->private.len && (!git_call(&checkout->sync.mirror, &call, &found, NULL) || found.size);
}

const char *work_rewrite(const Checkout *checkout, const char *tip, const char *message, GError **error)
{
    const MirrorSync *sync = &checkout->sync;
    const Worktree *record = &checkout->record;
    /* The commit with the conflict markers stays out of the history. */
    if (record->conflicted.len)
        return history_squash(&sync->mirror, &sync->signature, tip, record->parents, message, error);
    if (!git_contains(&sync->mirror, tip, record->start) || has_private_file(checkout, tip))
        return history_squash(&sync->mirror, &sync->signature, tip, ONE_TEXT(record->start), message, error);
    return history_add_trailer(&sync->mirror, &sync->signature, record->start, tip, error);
}

static bool upload_lfs_files(const Checkout *checkout, Parcel *parcel, GError **error)
{
    const MirrorSync *sync = &checkout->sync;
    const char *store = extras_lfs_store(&sync->mirror);
    TextList hashes = {0};
    Extras extras = {0};
    if (access(store, F_OK) == 0 &&
        !lfs_list(&sync->mirror, parcel->commit, checkout->record.parents, &hashes, error))
        return false;
    LIST_EACH (hash, hashes)
        if (folder_has(store, lfs_path(*hash, sync->arena)))
            *LIST_PUSH(sync->arena, &extras.lfs) = *hash;
    return sync_upload_extras(sync, &extras, &(Extras){0}, &parcel->extras, error);
}

bool work_send(const Checkout *checkout, Parcel parcel, GError **error)
{
    const Worktree *record = &checkout->record;
    parcel.member = record->terms.member;
    parcel.task = record->task;
    parcel.since = record->start;
    parcel.needs = record->sources;
    parcel.replaces = record->replaces;
    parcel.new_base = record->new_base;
    return (!parcel.commit ||
            (sync_upload(&checkout->sync, parcel.commit, record->parents, &parcel.blobs, error) &&
             upload_lfs_files(checkout, &parcel, error))) &&
           call_parcel_put(checkout->sync.client, &(ParcelPut){parcel, record->fence}, NULL, checkout->arena,
                           error);
}

static const char *unfinished_work_message(const Checkout *checkout)
{
    const Worktree *record = &checkout->record;
    return record->task ? arena_printf(checkout->arena, "Unfinished work of %s on task %" PRId64,
                                       record->terms.member, record->task)
                        : arena_printf(checkout->arena, "Unfinished work of %s", record->terms.member);
}

static bool save_commit(Checkout *checkout, const char *tip, GError **error)
{
    if (checkout_is_saved(checkout, tip))
        return true;
    const char *rewritten = work_rewrite(checkout, tip, unfinished_work_message(checkout), error);
    return rewritten && work_send(checkout, (Parcel){.kind = PARCEL_SAVED, .commit = rewritten}, error) &&
           checkout_mark_saved(checkout, tip, 0, error);
}

bool work_save_patches(Checkout *checkout, const char *tip, GError **error)
{
    const MirrorSync *sync = &checkout->sync;
    Worktree *record = &checkout->record;
    if (!checkout->changed_submodules.len ||
        (record->patches &&
         GIT(&sync->mirror, NULL, "diff-tree", "--quiet", record->patches, checkout->patched)))
        return true;
    const char *parents[] = {work_rewrite(checkout, tip, unfinished_work_message(checkout), error),
                             record->patches};
    const char *message =
        arena_printf(checkout->arena, "Changes of %s inside submodules, as patches", record->terms.member);
    Parcel parcel = {.kind = PARCEL_SAVED};
    if (!parents[0] ||
        !(parcel.commit = history_squash(&sync->mirror, &sync->signature, checkout->patched,
                                         (TextList){parents, 1 + (parents[1] != NULL), 2}, message, error)))
        return false;
    /*
     * A parcel without a claim does not become the task's draft, so the next attempt does not start from
     * patches.
     */
    Checkout unclaimed = *checkout;
    unclaimed.record.fence = 0;
    record->patches = parcel.commit;
    return work_send(&unclaimed, parcel, error) && worktree_store(checkout->name, record, error);
}

bool work_save(Checkout *checkout, bool *is_fully_saved, GError **error)
{
    *is_fully_saved = true;
    if (!checkout->record.terms.holds_work || checkout->record.in_flux)
        return true;
    const char *tip = checkout_collect(checkout, unfinished_work_message(checkout), false, error);
    *is_fully_saved = tip && !work_nested_repository(checkout, tip);
    return tip && save_commit(checkout, tip, error) && work_save_patches(checkout, tip, error) &&
           left_out_report(checkout, error);
}

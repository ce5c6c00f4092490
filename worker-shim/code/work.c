/* What submitting and saving share, and saving itself. */
#include <inttypes.h>

#include "base/error.h"
#include "client/call.h"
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

/*
 * Reads a worktree while its agent may be at work. The step does not take the worktree's lock, because a gate
 * may hold the lock for minutes. The step changes neither the worktree nor the mirror.
 */
#include <stdio.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/diff.h"
#include "worker-shim/code/edits.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"

#define WORKER_OBJECTS "snapshot-objects"

enum {
    MAX_NAMED_FILES = 10,
};

typedef struct {
    Checkout checkout;
    const char *tree; /* NULL if the worktree is missing or is being prepared */
    int pack;         /* a file with the objects that the mirror lacks */
    const char *objects_folder;
} Snapshot;

static void snapshot_clear(Snapshot *snapshot)
{
    descriptor_close(snapshot->pack);
    if (snapshot->objects_folder)
        tree_remove(snapshot->objects_folder, NULL);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

static bool take_snapshot(const CodeStep *step, Snapshot *snapshot, GError **error)
{
    const char *name = step->job.names.items[0];
    Checkout *checkout = &snapshot->checkout;
    if (!worktree_is_recorded(name))
        return true;
    if (!checkout_open(checkout, name, NULL, step->client, step->arena, error))
        return false;
    if (checkout->record.in_flux)
        return true;
    Worktree record_afterwards;
    if ((snapshot->pack = mirror_scratch_file(&checkout->sync.mirror, error)) < 0 ||
        !(snapshot->tree = checkout_snapshot(checkout, snapshot->pack, error)) ||
        !worktree_load(name, &record_afterwards, step->arena, error))
        return false;
    /* The shim may have begun to move the worktree to another task meanwhile. */
    if (record_afterwards.in_flux || record_afterwards.fence != checkout->record.fence)
        snapshot->tree = NULL;
    return true;
}

/* Gives a view of the mirror that also has the snapshot's objects, which stay in the worker's folder. */
static bool import_snapshot(Snapshot *snapshot, Git *objects, GError **error)
{
    const Checkout *checkout = &snapshot->checkout;
    Arena *arena = checkout->arena;
    const char *folder = snapshot->objects_folder =
        path_join(arena, checkout->record.terms.confinement->folder, WORKER_OBJECTS);
    *objects = checkout->sync.mirror;
    git_set_variable(objects, "GIT_OBJECT_DIRECTORY", folder);
    return tree_remove(folder, error) && folder_make(path_join(arena, folder, "info"), error) &&
           file_save(path_join(arena, folder, "info/alternates"),
                     path_join(arena, objects->directory, "objects\n"), error) &&
           pack_import(objects, snapshot->pack, true, error);
}

static void note_left_out(const Checkout *checkout, Diff *diff)
{
    Arena *arena = checkout->arena;
    TextList named = {checkout->left_out.items, MIN(checkout->left_out.len, MAX_NAMED_FILES), 0};
    if (named.len)
        *LIST_PUSH(arena, &diff->notes) =
            arena_printf(arena, "Left out, as secrets, dependencies or large files: %s%s",
                         arena_take(arena, text_for_line(text_list_join(arena, named))),
                         named.len < checkout->left_out.len ? " and more" : "");
}

bool code_show(const CodeStep *step, GError **error)
{
    g_auto(Snapshot) snapshot = {.pack = -1};
    const Worktree *record = &snapshot.checkout.record;
    WorktreeDiff answer = {.wish = step->job.diff_wish};
    Diff diff = {0};
    Git objects;
    if (!take_snapshot(step, &snapshot, error))
        return false;
    if (snapshot.tree) {
        if (!import_snapshot(&snapshot, &objects, error) ||
            !diff_append(&objects, record->start, snapshot.tree, record->task, &answer.wish->options, &diff,
                         error))
            return false;
        note_left_out(&snapshot.checkout, &diff);
        answer.task = record->task;
        answer.diff = &diff;
    }
    return call_diff_put(step->client, &(DiffPut){answer}, NULL, step->arena, error);
}

bool code_report_edits(const CodeStep *step, GError **error)
{
    g_auto(Snapshot) snapshot = {.pack = -1};
    Git objects;
    if (!take_snapshot(step, &snapshot, error))
        return false;
    if (!snapshot.tree || snapshot.checkout.record.fence != step->job.fence)
        return true;
    bool is_reported = g_strcmp0(snapshot.tree, step->job.reported_tree) == 0;
    return (is_reported || (import_snapshot(&snapshot, &objects, error) &&
                            edits_report(&snapshot.checkout, &objects, snapshot.tree, false, error))) &&
           puts(snapshot.tree) >= 0;
}

/* Brings a worktree to the commit that a task starts from. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/first_checkout.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/user_files.h"
#include "worker-shim/code/worktree_record.h"

enum {
    MAX_NAMED_FILES = 50,
    AHEAD_NICENESS = 5,
    AHEAD_DELAY_US = 200000,
};

static TextList make_valid_utf8(TextList files, Arena *arena)
{
    LIST_EACH (file, files)
        *file = arena_take(arena, g_utf8_make_valid(*file, -1));
    return files;
}

static bool fail_with_conflict(TextList files, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(files.len, MAX_NAMED_FILES); i++) {
        g_autofree char *name = text_for_line(files.items[i]);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    if (files.len > MAX_NAMED_FILES)
        g_string_append_printf(names, " and %zu more", files.len - MAX_NAMED_FILES);
    return fail(error, ERROR_CONFLICT, "merge conflict in %s", names->str);
}

/* A test that has sent the work back keeps the tests that it wrote, unless they conflict with the fixes. */
static bool merge_draft(const Checkout *checkout, const char *draft, const char **commit, GError **error)
{
    MergeSource sources[] = {{.commit = checkout->record.start}, {.commit = draft}};
    Merged merged;
    if (!merge_sources(&checkout->sync.mirror, &checkout->sync.signature, (MergeSourceList){sources, 2, 2},
                       &merged, error))
        return false;
    *commit = merged.conflicted.len ? checkout->record.start : merged.commit;
    return true;
}

/* Chooses the task's saved draft, unless the task's start has since gained commits that the draft lacks. */
static bool choose_commit(const Checkout *checkout, const Task *task, const char **commit, GError **error)
{
    const Worktree *record = &checkout->record;
    ParcelList drafts;
    *commit = record->start;
    if (!task->code.draft || !record->terms.holds_work)
        return true;
    if (!sync_fetch(&checkout->sync, (IntList){&(int64_t){task->code.draft}, 1, 1}, &drafts, error))
        return false;
    bool draft_is_current = !record->replaces.len || record->conflicted.len ||
                            git_contains(&checkout->sync.mirror, drafts.items[0].commit, record->start);
    LIST_EACH (parent, record->parents)
        draft_is_current &= git_contains(&checkout->sync.mirror, drafts.items[0].commit, *parent);
    if (!draft_is_current && task->spec.retest && !task->spec.discards && !record->replaces.len)
        return merge_draft(checkout, drafts.items[0].commit, commit, error);
    *commit = draft_is_current ? drafts.items[0].commit : record->start;
    return true;
}

/* Stops treating as private the files that the user has since committed, or every task would delete them. */
static bool drop_tracked_private(Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    TextList tracked;
    GitCall call = {
        GIT_WORDS("--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", record->start, "--"),
        .more = record->private};
    if (!record->private.len || g_str_equal(record->start, checkout->sync.code->base))
        return true;
    if (!git_call_records(&checkout->sync.mirror, &call, &tracked, error))
        return false;
    record->private = (TextList){0};
    LIST_EACH (file, call.more)
        if (!text_list_has(tracked, *file))
            *LIST_PUSH(checkout->arena, &record->private) = *file;
    return true;
}

/*
 * Gives a judge each entry's files as a new commit with the tag entry-N. The entry's own commits, whose
 * messages and dates could name its author, go only to the host's common mirror, which the judge cannot see.
 */
static bool add_entries(const Checkout *checkout, IntList parcels, GError **error)
{
    const MirrorSync *own = &checkout->sync;
    const char *start = checkout->record.start;
    Codebase code = *own->code;
    code.own_mirror = NULL;
    MirrorSync common;
    ParcelList entries;
    if (!sync_open(&common, own->client, &code, own->is_local, own->arena, error) ||
        !sync_fetch_base(&common, error) || !sync_fetch(&common, parcels, &entries, error) ||
        !(mirror_has(&common.mirror, start) ||
          mirror_copy(&common.mirror, &own->mirror, &common.mirror, start, ONE_TEXT(code.base), error)))
        return false;
    /* All get the same date, so that nothing shows which entry was ready first. */
    CommitAuthor author = {code.author, code.email,
                           .date = arena_printf(own->arena, "@%" PRId64 " +0000", clock_wall() / SECOND)};
    LIST_EACH (entry, entries) {
        const char *name = arena_printf(own->arena, "entry-%" PRId64, entry->task);
        const char *commit =
            history_squash(&common.mirror, &author, entry->commit, ONE_TEXT(start), name, error);
        if (!commit ||
            !mirror_copy(&own->mirror, &common.mirror, &own->mirror, commit, ONE_TEXT(start), error) ||
            !checkout_tag(checkout, name, commit, error))
            return false;
    }
    return true;
}

static bool prepare_task(const CodeStep *step, Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    const MirrorSync *sync = &checkout->sync;
    Task task;
    const char *new_base = NULL;
    Merged merged;
    bool is_fully_saved = true, is_unchanged = checkout_is_unchanged(checkout);
    checkout->checked_out = is_unchanged && !record->task ? record->start : NULL;
    if ((!is_unchanged && !work_save(checkout, &is_fully_saved, error)) ||
        !call_task_get(step->client, &(TaskGet){step->job.task}, &task, step->arena, error))
        return false;
    /* A task that starts from the base alone need not wait until the history has been copied. */
    bool needs_history = task.code.sources.len || task.code.draft || task.code.entries.len;
    if ((needs_history && !sync_fetch_base(sync, error)) ||
        !sync_merge(sync, task.code.sources, task.code.target, &merged, &new_base, error))
        return false;
    if (!is_fully_saved)
        return fail(error, ERROR_FAILED, "the worktree contains another repository, which git cannot save");
    if (merged.conflicted.len && task.spec.duty != DUTY_RESOLVE) {
        printf("%" PRId64 "\n", work_last_to_change(sync, task.code.sources, merged.conflicted));
        return fail_with_conflict(merged.conflicted, error);
    }
    *record = (Worktree){
        record->terms,
        .private = record->private,
        .task = step->job.task,
        .fence = step->job.fence,
        .sources = task.code.sources,
        .parents = merged.parents,
        .start = merged.commit,
        .replaces = task.spec.duty == DUTY_MERGE ? merged.replaces : merged.replayed,
        .new_base = new_base,
        .conflicted = make_valid_utf8(merged.conflicted, step->arena),
        .set_up = record->set_up,
    };
    const char *commit;
    if (!drop_tracked_private(checkout, error) || !choose_commit(checkout, &task, &commit, error) ||
        (task.code.entries.len && !add_entries(checkout, task.code.entries, error)))
        return false;
    /*
     * A failed setup need not stop the task: its cause may be the conflict or mistake that the agent is to
     * fix.
     */
    g_autoptr(GError) cause = NULL;
    bool is_base = g_str_equal(commit, sync->code->base);
    if (checkout_move_and_set_up(checkout, commit, step->job.checks, &cause))
        return true;
    if (error_code(cause) == ERROR_VETOED && (!is_base || !record->terms.holds_work) && !task.spec.command)
        return puts(cause->message) >= 0;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool code_prepare(const CodeStep *step, GError **error)
{
    const char *name = step->job.names.items[0];
    g_auto(Descriptor) lock = worktree_lock(name, error);
    Checkout checkout;
    if (lock < 0 || !checkout_open(&checkout, name, step->job.terms, step->client, step->arena, error))
        return false;
    if (!trusted_settings_save(&checkout.sync, checkout.record.terms.confinement->trusted, error))
        return false;
    /*
     * Only a worktree whose move or setup is unfinished is reset. Any other may hold an earlier shim's
     * unsaved work.
     */
    g_autoptr(GError) cause = NULL;
    if (checkout.record.in_flux &&
        !checkout_move_and_set_up(&checkout, checkout.record.start, step->job.task ? NULL : step->job.checks,
                                  &cause))
        return error_code(cause) == ERROR_VETOED && !checkout.record.terms.holds_work
                   ? puts(cause->message) >= 0
                   : fail(error, error_code(cause), "%s", cause->message);
    return !step->job.task || prepare_task(step, &checkout, error);
}

bool code_copy_history(const CodeStep *step, GError **error)
{
    Checkout checkout;
    return checkout_open(&checkout, step->job.names.items[0], NULL, step->client, step->arena, error) &&
           sync_fetch_base(&checkout.sync, error);
}

bool code_prepare_ahead(const CodeStep *step, GError **error)
{
    Checkout checkout;
    /* The start of this member's own turn comes first. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + AHEAD_NICENESS);
    g_usleep(AHEAD_DELAY_US);
    return checkout_open(&checkout, step->job.names.items[0], NULL, step->client, step->arena, error) &&
           first_checkouts_make_ahead(&checkout.sync, &checkout.record.terms, error);
}

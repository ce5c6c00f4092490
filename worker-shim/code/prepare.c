/* Bringing a worktree to the commit that a task starts from. */
#include <stdio.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/call.h"
#include "worker-shim/code/records.h"
#include "worker-shim/code/steps.h"

enum {
    MOST_NAMED_FILES = 50,
};

static TextList as_text(TextList files, Arena *arena)
{
    LIST_EACH (file, files)
        *file = arena_take(arena, g_utf8_make_valid(*file, -1));
    return files;
}

static bool refuse_conflict(TextList files, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(files.len, MOST_NAMED_FILES); i++) {
        g_autofree char *name = text_for_line(files.items[i]);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    if (files.len > MOST_NAMED_FILES)
        g_string_append_printf(names, " and %zu more", files.len - MOST_NAMED_FILES);
    return fail(error, ERROR_CONFLICT, "merge conflict in %s", names->str);
}

/* Saved work is of no use if the task has since come to start from more. */
static bool choose_commit(const Checkout *checkout, const Task *task, const char **commit, GError **error)
{
    const Worktree *record = &checkout->record;
    TextList drafts = {0};
    *commit = record->start;
    if (!task->draft || !record->terms.holds_work)
        return true;
    if (!depot_fetch(&checkout->depot, (IntList){&(int64_t){task->draft}, 1, 1}, &drafts, error))
        return false;
    bool fits = true;
    LIST_EACH (parent, record->parents)
        fits &= git_contains(&checkout->depot.mirror, drafts.items[0], *parent);
    *commit = fits ? drafts.items[0] : record->start;
    return true;
}

static bool prepare_task(const CodeStep *step, Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    const Depot *depot = &checkout->depot;
    Task task;
    TextList commits = {0};
    Merged merged;
    bool whole;
    *LIST_PUSH(step->arena, &commits) = depot->code->base;
    if (!work_save(checkout, &whole, error) ||
        !call_task_get(step->client, &(TaskGet){step->job.task}, &task, step->arena, error) ||
        !depot_fetch(depot, task.sources, &commits, error) ||
        !history_merge(&depot->mirror, &depot->signature, commits, &merged, error))
        return false;
    if (!whole)
        return fail(error, ERROR_FAILED, "its worktree holds a repository of its own, which git cannot save");
    if (merged.conflicted.len && task.spec.duty != DUTY_RESOLVE)
        return refuse_conflict(merged.conflicted, error);
    *record = (Worktree){
        record->terms,
        .private = record->private,
        .task = step->job.task,
        .fence = step->job.fence,
        .sources = task.sources,
        .parents = merged.parents,
        .start = merged.commit,
        .conflicted = as_text(merged.conflicted, step->arena),
        .set_up = record->set_up,
    };
    const char *commit;
    if (!choose_commit(checkout, &task, &commit, error))
        return false;
    /* The setup may stumble over the very conflict, or the very mistake, that the agent is there to mend. */
    g_autoptr(GError) cause = NULL;
    bool is_base = g_str_equal(commit, depot->code->base);
    if (checkout_renew(checkout, commit, step->job.checks, &cause))
        return true;
    if (error_code(cause) == ERROR_VETOED && !is_base && !task.spec.command)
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
    /* Any other that an earlier shim left may hold work that is not saved yet. */
    if (checkout.record.in_flux &&
        !checkout_renew(&checkout, checkout.record.start, step->job.task ? NULL : step->job.checks, error))
        return false;
    return !step->job.task || prepare_task(step, &checkout, error);
}

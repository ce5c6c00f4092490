/* Commits, checks and uploads the work in a worktree, before its task may complete. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/agents.h"
#include "client/call.h"
#include "client/repository.h"
#include "client/step.h"
#include "schemas/globs.h"
#include "worker-shim/code/edits.h"
#include "worker-shim/code/fingerprint.h"
#include "worker-shim/code/isolation.h"
#include "worker-shim/code/left_out.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"

enum {
    MAX_LISTED_FILES = 1000,
};

static bool changed_files(const Checkout *checkout, const char *from, const char *to, TextList *files,
                          GError **error)
{
    return git_list_records(&checkout->sync.mirror,
                            GIT_WORDS("diff-tree", "-r", "-z", "--name-only", from, to), files, error);
}

/* A lock's path is relative to the team's directory, but git's paths are relative to the repository's top. */
static bool check_locks(const Checkout *checkout, const Task *task, const char *tip, GError **error)
{
    const char *prefix = checkout->sync.code->prefix ? checkout->sync.code->prefix : "";
    TextList files = {0};
    if (task->code.barred.len && !changed_files(checkout, checkout->record.start, tip, &files, error))
        return false;
    LIST_EACH (file, files) {
        LIST_EACH (lock, task->code.barred) {
            if (!g_str_has_prefix(*file, prefix) || !glob_covers(lock->name, *file + strlen(prefix)))
                continue;
            g_autofree char *shown = text_for_line(*file + strlen(prefix));
            return fail(error, ERROR_VETOED,
                        "the work changes %s, which %s had locked as %s when this task began; undo that "
                        "change, and ask them to make it",
                        shown, lock->value, lock->name);
        }
    }
    return true;
}

/* `search` is a `git grep -l` in the commit. */
static bool check_no_markers(const Checkout *checkout, const char *tip, const GitCall *search, GError **error)
{
    GitOutput found;
    return git_call(&checkout->sync.mirror, search, &found, error) &&
           (!found.size ||
            fail(error, ERROR_VETOED, "the merge conflict is not resolved: %s still has its markers",
                 git_lines(found.text, checkout->arena).items[0] + strlen(tip) + 1));
}

static bool check_resolved(const Checkout *checkout, const char *tip, GError **error)
{
    const Worktree *record = &checkout->record;
    if (!record->conflicted.len)
        return true;
    LIST_EACH (file, record->conflicted) {
        const char *suffix = strrchr(*file, '~');
        if (suffix && git_is_object_name(suffix + 1) &&
            GIT(&checkout->sync.mirror, NULL, "cat-file", "-e",
                arena_printf(checkout->arena, "%s:%s", tip, *file)))
            return fail(
                error, ERROR_VETOED,
                "the merge conflict is not resolved: git has set %s aside, as something else has its name; "
                "rename or remove it",
                *file);
    }
    /*
     * A conflicted file may have been renamed, so all files are searched for markers that name the merged
     * commits.
     */
    g_autoptr(GString) labels = g_string_new(NULL);
    LIST_EACH (parent, record->parents)
        g_string_append_printf(labels, ">>> %s\n", *parent);
    GitCall in_conflicted_files = {
        GIT_WORDS("--literal-pathspecs", "grep", "-l", "-E", "^(<{7}|>{7}) ", tip, "--"),
        .more = record->conflicted, .allows_exit_1 = true};
    GitCall in_all_files = {GIT_WORDS("grep", "-l", "-F", "-f", "-", tip), .input = labels->str,
                            .allows_exit_1 = true};
    return check_no_markers(checkout, tip, &in_conflicted_files, error) &&
           check_no_markers(checkout, tip, &in_all_files, error);
}

static bool check_work(Checkout *checkout, const Task *task, const char *tip, GError **error)
{
    if (checkout->changed_submodules.len)
        return work_save_patches(checkout, tip, error) &&
               fail(error, ERROR_VETOED,
                    "the work changes the submodule %s, which is another repository and cannot be committed "
                    "here. "
                    "That change is saved as a patch for the user. The agent must undo it in its own "
                    "checkout, with `git submodule update --force "
                    "--recursive` and `git submodule foreach --recursive git clean -df`",
                    checkout->changed_submodules.items[0]);
    const char *nested = work_nested_repository(checkout, tip);
    if (nested)
        return fail(
            error, ERROR_VETOED,
            "%s is a git repository of its own, and an agent cannot add a submodule; remove its .git and "
            "run `git rm --cached` on it",
            nested);
    return check_resolved(checkout, tip, error) &&
           (task->spec.duty == DUTY_RESOLVE || check_locks(checkout, task, tip, error));
}

static bool has_checks(const CheckJob *checks)
{
    return checks->hooks.len || checks->gates.len;
}

static bool run_checks(const CodeStep *step, GError **error)
{
    const char *notes = "";
    if (has_checks(step->job.checks) && !checks_run(step->job.checks, &notes, step->arena, error))
        return false;
    return fputs(notes, stdout) >= 0;
}

/* Whether the file holds settings whose commands would run unconfined when the user starts an agent there. */
static bool is_settings_file(const char *file)
{
    g_autofree char *path = g_strconcat("/", file, "/", NULL);
    const char *const *lists[] = {agents_combined()->project_settings.items,
                                  GIT_WORDS(".claude", REPOSITORY_FOLDER)};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *name = lists[i]; *name; name++) {
            const char *at = strstr(path, *name);
            if (at && at[-1] == '/' && at[strlen(*name)] == '/')
                return true;
        }
    }
    return false;
}

static bool submit_merge(const CodeStep *step, const Checkout *checkout, GError **error)
{
    const Worktree *record = &checkout->record;
    const char *base = checkout->sync.code->base;
    Parcel parcel = {.kind = PARCEL_MERGED, .commit = record->start};
    TextList files;
    if (g_str_equal(parcel.commit, base) && !record->replaces.len)
        return true;
    if (!run_checks(step, error) ||
        !changed_files(checkout, record->new_base ? record->new_base : base, parcel.commit, &files, error))
        return false;
    LIST_EACH (file, files) {
        g_autofree char *valid = g_utf8_make_valid(*file, -1);
        const char *shown = arena_take(step->arena, text_clip(valid, LIMIT_LINE_BYTES));
        if (parcel.settings.len < MAX_LISTED_FILES && is_settings_file(*file))
            *LIST_PUSH(step->arena, &parcel.settings) = shown;
        if (parcel.files.len < MAX_LISTED_FILES)
            *LIST_PUSH(step->arena, &parcel.files) = shown;
        else
            parcel.more_files++;
    }
    return work_send(checkout, parcel, error);
}

static bool submit_work(const CodeStep *step, Checkout *checkout, const Task *task, GError **error)
{
    const Worktree *record = &checkout->record;
    const char *wrote_mark =
        arena_printf(step->arena, "%s/" WORKER_WROTE_DURING_CHECKS, record->terms.confinement->folder);
    unlink(wrote_mark);
    g_autoptr(GError) cause = NULL;
    const char *message = step->job.message ? step->job.message : task->spec.subject;
    /* The files are hashed before git reads them, and git's own state once the commit has changed it. */
    int64_t fingerprint = fingerprint_files(checkout_path(checkout));
    const char *tip = checkout_collect(checkout, message, true, &cause);
    fingerprint = fingerprint_add_git_state(fingerprint, checkout_path(checkout));
    TextList files;
    /* This is a veto, because the cause is usually a file that the agent has left there and can fix. */
    if (!tip)
        return fail(error, ERROR_VETOED, "the work cannot be committed: %s", cause->message);
    if (!check_work(checkout, task, tip, error) ||
        !changed_files(checkout, record->start, tip, &files, error))
        return false;
    /* The task may have been too quick for its shim to look. A failure here costs only a warning. */
    if (task->code.reports_edits)
        edits_report(checkout, &checkout->sync.mirror, tip, true, NULL);
    /* Files that failed gates leave behind are removed, so that they are not committed or saved as work. */
    if (!run_checks(step, error)) {
        if (access(wrote_mark, F_OK) != 0)
            checkout_clean(checkout, NULL);
        return false;
    }
    if (!left_out_report(checkout, error))
        return false;
    if (files.len || record->conflicted.len) {
        const char *rewritten = work_rewrite(checkout, tip, message, error);
        if (!rewritten || !work_send(checkout, (Parcel){.kind = PARCEL_WORK, .commit = rewritten}, error))
            return false;
    }
    bool has_leftovers =
        checkout->left_out.len ||
        (has_checks(step->job.checks) && !fingerprint_matches(fingerprint, checkout_path(checkout)));
    return has_leftovers && access(wrote_mark, F_OK) != 0
               ? checkout_move(checkout, tip, error)
               : checkout_mark_saved(checkout, tip, has_leftovers ? 0 : fingerprint, error);
}

/* For a task whose work is discarded, the gates test the commit that the task was given. */
static bool check_and_discard_work(const CodeStep *step, Checkout *checkout, GError **error)
{
    const char *start = checkout->record.start;
    return checkout_move(checkout, start, error) && run_checks(step, error) &&
           checkout_move(checkout, start, error);
}

/* Runs every gate, even after one has failed, because the lead is told of all that fail. */
static bool try_gates_on_base(const CodeStep *step, GError **error)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    LIST_EACH (gate, step->job.checks->gates) {
        CheckJob gate_job = {step->job.checks->confinement, step->job.checks->inputs, .gates = {gate, 1, 1},
                             .on_base = true};
        const char *notes;
        g_autoptr(GError) cause = NULL;
        if (checks_run(&gate_job, &notes, step->arena, &cause))
            continue;
        if (error_code(cause) != ERROR_VETOED)
            return fail(error, ERROR_FAILED, "%s", cause->message);
        g_string_append_printf(failures, "%son the base commit, %s", failures->len ? "\n" : "",
                               cause->message);
    }
    return !failures->len || fail(error, ERROR_VETOED, "%s", failures->str);
}

bool code_submit(const CodeStep *step, GError **error)
{
    const char *name = step->job.names.items[0];
    g_auto(Descriptor) lock = worktree_lock(name, error);
    Checkout checkout;
    Task task;
    if (lock < 0 || !checkout_open(&checkout, name, NULL, step->client, step->arena, error) ||
        !call_task_get(step->client, &(TaskGet){step->job.task}, &task, step->arena, error))
        return false;
    if (checkout.record.task != step->job.task || checkout.record.fence != task.fence || !task.holder)
        return fail(error, ERROR_FENCED, "the task that this work was for has been taken from you");
    if (!isolation_check(step->job.checks, checkout.sync.code, step->arena, error))
        return false;
    if (task.spec.duty == DUTY_BASELINE)
        return try_gates_on_base(step, error);
    if (task.spec.discards)
        return check_and_discard_work(step, &checkout, error);
    return task.spec.duty == DUTY_MERGE ? submit_merge(step, &checkout, error)
                                        : submit_work(step, &checkout, &task, error);
}

#include "worker-shim/code/checkout.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "client/builtin.h"
#include "client/step.h"
#include "git/lfs.h"
#include "git/mirror.h"
#include "worker-shim/code/extras.h"
#include "worker-shim/code/fingerprint.h"
#include "worker-shim/code/first_checkout.h"
#include "worker-shim/code/left_out.h"
#include "worker-shim/code/mirror_cleanup.h"
#include "worker-shim/code/user_files.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/sandbox/sandbox.h"

#define WORKTREE_LFS ".git/lfs/objects"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

const char *checkout_path(const Checkout *checkout)
{
    return checkout->record.terms.confinement->checkout;
}

bool checkout_is_made(const Checkout *checkout)
{
    /* Nothing is settled during the move to a task either. */
    return checkout->record.settled || checkout->record.task;
}

bool checkout_mark_saved(Checkout *checkout, const char *commit, int64_t fingerprint, GError **error)
{
    checkout->record.settled = commit;
    checkout->record.fingerprint = fingerprint;
    return worktree_store(checkout->name, &checkout->record, error);
}

bool checkout_is_saved(const Checkout *checkout, const char *commit)
{
    const char *settled = checkout->record.settled;
    return settled && (g_str_equal(settled, commit) ||
                       GIT(&checkout->sync.mirror, NULL, "diff-tree", "--quiet", settled, commit));
}

bool checkout_is_unchanged(const Checkout *checkout)
{
    return fingerprint_matches(checkout->record.fingerprint, checkout_path(checkout));
}

static bool make_mount_points(const Confinement *confinement, Arena *arena, GError **error)
{
    LIST_EACH (overlay, confinement->overlays) {
        const char *path =
            arena_printf(arena, "%s%s", confinement->checkout, overlay->name + strlen(confinement->shown_at));
        if (!path_links(arena, path).len && !folder_make(path, error))
            return false;
    }
    return access(confinement->workspace, F_OK) == 0 || folder_make(confinement->workspace, error);
}

/* The record is stored first, so that a teardown finds what an interrupted start has left. */
static bool create_worktree(Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    const WorktreeTerms *terms = &record->terms;
    const char *base = terms->code->base;
    bool is_complete;
    *record = (Worktree){*terms, .start = base, .in_flux = true};
    *LIST_PUSH(checkout->arena, &record->parents) = base;
    if (!worktree_store(checkout->name, record, error) ||
        !first_checkout_make(&checkout->sync, terms, &is_complete, error))
        return false;
    checkout->is_new = true;
    checkout->checked_out = is_complete ? base : NULL;
    return mirror_add_borrower(checkout->sync.mirror.directory, checkout->name, checkout_path(checkout),
                               checkout->arena, error) &&
           user_files_copy(&checkout->sync, terms, &record->private, error) &&
           make_mount_points(terms->confinement, checkout->arena, error) &&
           checkout_mark_saved(checkout, base, 0, error);
}

bool checkout_open(Checkout *checkout, const char *name, const WorktreeTerms *terms, Client *client,
                   Arena *arena, GError **error)
{
    *checkout = (Checkout){name, .arena = arena};
    Worktree *record = &checkout->record;
    if ((!terms || worktree_is_recorded(name)) && !worktree_load(name, record, arena, error))
        return false;
    if (terms)
        record->terms = *terms;
    client_choose_team(client, &(TeamChoice){.team_id = record->terms.team});
    return sync_open(&checkout->sync, client, record->terms.code, record->terms.is_local, arena, error) &&
           (!terms || checkout_is_made(checkout) || create_worktree(checkout, error));
}

/* NULL on failure. */
static const char *read_script(const char *name, Arena *arena, GError **error)
{
    return builtin_text(arena_printf(arena, "git/%s.sh", name), arena, error);
}

/* Runs a script of data/git in the sandbox. Only the project's commit hooks get the network. */
static bool run_script(const Checkout *checkout, const char *name, bool runs_hooks, const GitCall *call,
                       GError **error)
{
    Arena *arena = checkout->arena;
    const char *common = read_script("common", arena, error);
    const char *prelude = common && call->converse ? read_script("untracked", arena, error) : "";
    const char *body = common && prelude ? read_script(name, arena, error) : NULL;
    if (!body || !sync_fetch_base(&checkout->sync, error))
        return false;
    const char *script = arena_printf(arena, "%s%s%s", common, prelude, body);
    TextList argv = {0};
    text_list_add_all(arena, &argv, GIT_WORDS("/bin/sh", "-c", script, name));
    if (call->words)
        text_list_add_all(arena, &argv, call->words);
    text_list_append(arena, &argv, call->more);
    *LIST_PUSH(arena, &argv) = NULL;

    Confinement confinement = *checkout->record.terms.confinement;
    confinement.workspace = confinement.checkout;
    confinement.may_write = !checkout->reads_only;
    confinement.proxy = runs_hooks ? confinement.proxy : NULL;
    Git git = git_in(NULL, arena);
    git_set_variable(&git, "SQUADBUS_READS_ONLY", checkout->reads_only ? "1" : "");
    Program program = {argv.items, .environment = git.environment};
    if (sandbox_wrap(&confinement, &program, arena, error) &&
        git_call_through(&program, call, NULL, arena, error))
        return true;
    const char *advice = error ? sandbox_advice((*error)->message) : NULL;
    g_prefix_error(error, "in the worktree%s%s%s: ", advice ? " (" : "", advice ? advice : "",
                   advice ? ")" : "");
    return false;
}

/* Reads records up to an empty one. */
static TextList read_records(FILE *file, Arena *arena)
{
    TextList records = {0};
    g_autofree char *record = NULL;
    for (size_t room = 0; getdelim(&record, &room, '\0', file) > 1;)
        *LIST_PUSH(arena, &records) = arena_text(arena, record);
    return records;
}

typedef struct {
    Checkout *checkout;
    GError *error;
} LeftOutAnswer;

/* Answers untracked.sh, so that one sandbox both lists the files and commits them. */
static void answer_left_out(int socket, void *data)
{
    LeftOutAnswer *answer = data;
    Checkout *checkout = answer->checkout;
    g_autoptr(FILE) listing = fdopen(dup(socket), "r");
    LooseFiles files;
    if (!listing)
        return;
    files.untracked = read_records(listing, checkout->arena);
    files.in_lfs = read_records(listing, checkout->arena);
    files.deleted = read_records(listing, checkout->arena);
    if (!left_out_find(checkout, &files, &checkout->left_out, &answer->error))
        return;
    TextList reply = text_list_concat(checkout->arena, checkout->left_out, ONE_TEXT("."));
    LIST_EACH (path, reply)
        if (send(socket, *path, strlen(*path) + 1, MSG_NOSIGNAL) != (ssize_t)strlen(*path) + 1)
            return;
}

/*
 * Runs a script that commits all but the left-out files, and gives the records that it prints. The file
 * `pack` is left at the start of the pack that follows those records.
 */
static bool run_committing_script(Checkout *checkout, const char *name, const char *const *words,
                                  bool runs_hooks, int pack, TextList *records, GError **error)
{
    LeftOutAnswer answer = {.checkout = checkout};
    GitCall call = {words, checkout->record.private, .output_fd = pack, .converse = answer_left_out,
                    .data = &answer};
    g_autoptr(GError) cause = NULL;
    if (!run_script(checkout, name, runs_hooks, &call, &cause) || answer.error) {
        g_propagate_error(error, answer.error ? answer.error : g_steal_pointer(&cause));
        return false;
    }
    g_autoptr(FILE) output = lseek(pack, 0, SEEK_SET) == 0 ? fdopen(dup(pack), "r") : NULL;
    /* A buffer would move the offset into the pack. */
    if (!output || setvbuf(output, NULL, _IONBF, 0) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot read git's output");
    *records = read_records(output, checkout->arena);
    return true;
}

static bool import_lfs_files(const Checkout *checkout, const char *tip, GError **error)
{
    const Git *mirror = &checkout->sync.mirror;
    TextList hashes = {0};
    return !folder_has(checkout_path(checkout), WORKTREE_LFS) ||
           (lfs_list(mirror, tip, ONE_TEXT(checkout->record.start), &hashes, error) &&
            lfs_copy(checkout_path(checkout), WORKTREE_LFS, extras_lfs_store(mirror), hashes, checkout->arena,
                     error));
}

const char *checkout_collect(Checkout *checkout, const char *message, bool runs_hooks, GError **error)
{
    const Worktree *record = &checkout->record;
    const Git *mirror = &checkout->sync.mirror;
    g_auto(Descriptor) output = mirror_scratch_file(mirror, error);
    TextList records;
    if (output < 0 || !run_committing_script(checkout, "collect",
                                             GIT_WORDS(record->start, message, runs_hooks ? "hooks" : ""),
                                             runs_hooks, output, &records, error))
        return NULL;
    /* The script prints the tip, the commit with submodule patches, and then the changed submodules. */
    if (records.len < 2 || !git_is_object_name(records.items[0]) || !git_is_object_name(records.items[1])) {
        error_set(error, ERROR_FAILED, "git named no commit in the worktree");
        return NULL;
    }
    const char *tip = records.items[0];
    checkout->patched = records.items[1];
    checkout->changed_submodules = (TextList){records.items + 2, records.len - 2, 0};
    bool is_imported = mirror_has(mirror, checkout->patched) ||
                       mirror_import_pack(mirror, output, checkout->patched, true, error);
    return is_imported && mirror_add_ref(mirror, tip, error) && import_lfs_files(checkout, tip, error) ? tip
                                                                                                       : NULL;
}

const char *checkout_snapshot(Checkout *checkout, int pack, GError **error)
{
    checkout->reads_only = true;
    TextList records;
    if (!run_committing_script(checkout, "snapshot", GIT_WORDS(checkout->record.start), false, pack, &records,
                               error))
        return NULL;
    if (records.len && git_is_object_name(records.items[0]))
        return records.items[0];
    error_set(error, ERROR_FAILED, "git named no tree in the worktree");
    return NULL;
}

/* The agent's folder, relative to the top of the worktree. */
static const char *relative_workspace(const Checkout *checkout)
{
    const Confinement *confinement = checkout->record.terms.confinement;
    return arena_printf(checkout->arena, ".%s", confinement->workspace + strlen(confinement->checkout));
}

bool checkout_move(Checkout *checkout, const char *commit, GError **error)
{
    GitCall call = {.words = GIT_WORDS(checkout->record.terms.branch, commit, relative_workspace(checkout))};
    return run_script(checkout, "move", false, &call, error) &&
           checkout_mark_saved(checkout, commit, 0, error);
}

bool checkout_tag(const Checkout *checkout, const char *name, const char *commit, GError **error)
{
    return run_script(checkout, "tag", false, &(GitCall){.words = GIT_WORDS(name, commit)}, error);
}

/* This spares most worktrees a sandbox. A branch gets a reflog once it is made or moved there. */
static bool may_have_used_other_branch(const Checkout *checkout)
{
    const char *folder = path_join(checkout->arena, checkout_path(checkout), ".git/logs/refs/heads");
    g_auto(GStrv) parts = g_strsplit(checkout->record.terms.branch, "/", -1);
    for (char **part = parts; *part; part++) {
        if (folder_names(checkout->arena, folder).len != 1 || !folder_has(folder, *part))
            return true;
        folder = path_join(checkout->arena, folder, *part);
    }
    return false;
}

bool checkout_has_unsaved_branch(const Checkout *checkout)
{
    if (!may_have_used_other_branch(checkout))
        return false;
    const Git *mirror = &checkout->sync.mirror;
    g_auto(Descriptor) tips = mirror_scratch_file(mirror, NULL);
    GitOutput found;
    return tips < 0 || !run_script(checkout, "branches", false, &(GitCall){.output_fd = tips}, NULL) ||
           lseek(tips, 0, SEEK_SET) != 0 ||
           !git_call(mirror, &(GitCall){GIT_WORDS("cat-file", "--batch-check"), .input_fd = tips}, &found,
                     NULL) ||
           strstr(found.text, " missing");
}

bool checkout_clean(const Checkout *checkout, GError **error)
{
    GitCall call = {.words = GIT_WORDS(relative_workspace(checkout))};
    LIST_EACH (path, checkout->left_out)
        *LIST_PUSH(checkout->arena, &call.more) =
            arena_printf(checkout->arena, "--exclude=%s", git_ignore_pattern(*path, checkout->arena));
    return run_script(checkout, "sweep", false, &call, error);
}

/* `setup_error` is set if the setup command fails, and `error` if anything else does. */
static bool run_setup(Checkout *checkout, const char *commit, const CheckJob *job, GError **setup_error,
                      GError **error)
{
    Worktree *record = &checkout->record;
    if (!job || !job->setup || g_strcmp0(record->set_up, commit) == 0)
        return true;
    const char *notes;
    record->set_up = NULL;
    if (!worktree_store(checkout->name, record, error) || !sync_fetch_base(&checkout->sync, error))
        return false;
    if (checks_run(job, &notes, checkout->arena, setup_error))
        record->set_up = commit;
    return run_script(checkout, "forget-setup", false, &(GitCall){0}, error);
}

bool checkout_move_and_set_up(Checkout *checkout, const char *commit, const CheckJob *job, GError **error)
{
    Worktree *record = &checkout->record;
    g_autoptr(GError) setup_error = NULL;
    record->in_flux = true;
    if ((g_strcmp0(checkout->checked_out, commit) != 0 &&
         (!worktree_store(checkout->name, record, error) || !checkout_move(checkout, commit, error))) ||
        !run_setup(checkout, commit, job, &setup_error, error))
        return false;
    /* Only in a new worktree can no agent have written since git looked at the files. */
    const char *path = checkout_path(checkout);
    int64_t fingerprint = checkout->is_new ? fingerprint_add_git_state(fingerprint_files(path), path) : 0;
    record->in_flux = checkout->is_new = false;
    checkout->checked_out = NULL;
    return checkout_mark_saved(checkout, commit, fingerprint, error) &&
           (!setup_error || fail(error, error_code(setup_error), "%s", setup_error->message));
}

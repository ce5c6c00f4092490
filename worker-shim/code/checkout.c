#include "worker-shim/code/checkout.h"

#include <string.h>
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
#include "worker-shim/code/left_out.h"
#include "worker-shim/code/mirror_cleanup.h"
#include "worker-shim/code/user_files.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/sandbox/sandbox.h"

/* common.sh uses the same name, and gives each submodule a copy of the file. */
#define SETTINGS_FILE "squadbus.config"
#define WORKTREE_LFS ".git/lfs/objects"

const char *checkout_path(const Checkout *checkout)
{
    return checkout->record.terms.confinement->checkout;
}

static const char *tree_of(const Checkout *checkout, const char *commit, GError **error)
{
    return GIT(&checkout->sync.mirror, error, "rev-parse",
               arena_printf(checkout->arena, "%s^{tree}", commit));
}

bool checkout_mark_saved(Checkout *checkout, const char *commit, GError **error)
{
    return (checkout->record.settled = tree_of(checkout, commit, error)) &&
           worktree_store(checkout->name, &checkout->record, error);
}

bool checkout_is_saved(const Checkout *checkout, const char *commit)
{
    return g_strcmp0(tree_of(checkout, commit, NULL), checkout->record.settled) == 0;
}

static bool write_git_config(const Checkout *checkout, const Git *git, GError **error)
{
    const Codebase *code = checkout->sync.code;
    Git user = git_in(code->root, checkout->arena);
    const Pair settings[] = {
        {"user.name", code->author},
        {"user.email", code->email},
        /* The sandbox hides signing keys, and would kill a gc that git leaves running in the background. */
        {"commit.gpgSign", "false"},
        {"gc.auto", "0"},
        /* If the user's settings turned this on, git would overlook the agent's changes. */
        {"core.ignoreStat", "false"},
        {"filter.lfs.process", "git-lfs filter-process"},
        {"filter.lfs.clean", "git-lfs clean -- %f"},
        {"filter.lfs.smudge", "git-lfs smudge -- %f"},
        {"filter.lfs.required", checkout->record.terms.holds_work ? "true" : "false"},
        /* An LFS file that the user has not fetched stays a pointer, as it is in their own checkout. */
        {"lfs.skipDownloadErrors", "true"},
        {"core.autocrlf", checkout->sync.is_local ? GIT(&user, NULL, "config", "core.autocrlf") : NULL},
    };
    const char *file = ".git/" SETTINGS_FILE;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (settings[i].value &&
            !GIT(git, error, "config", "--file", file, "--", settings[i].name, settings[i].value))
            return false;
    return GIT(git, error, "config", "include.path", SETTINGS_FILE) != NULL;
}

/*
 * LFS is off here: outside the sandbox, git-lfs would make hard links to the mirror's files, and the agent
 * could write to the mirror through them.
 */
static bool check_out_base(const Git *git, const WorktreeTerms *terms, GError **error)
{
    return GIT(git, error, "-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c",
               "filter.lfs.clean=", "-c", "filter.lfs.required=false", "checkout", "--quiet",
               "--no-recurse-submodules", "-B", terms->branch, terms->code->base) != NULL;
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

/*
 * No agent has been in the folder yet, so git needs no sandbox. The worktree has no record, so any files
 * there are from an interrupted start, and are removed.
 */
static bool create_worktree(Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    const WorktreeTerms *terms = &record->terms;
    const Codebase *code = terms->code;
    const char *path = checkout_path(checkout);
    Git git = git_in(path, checkout->arena);
    record->start = *LIST_PUSH(checkout->arena, &record->parents) = code->base;
    record->in_flux = true;
    if (!sync_fetch_base(&checkout->sync, error))
        return false;
    Extras extras;
    sync_load_snapshot(&checkout->sync, code->snapshot, &extras);
    return tree_remove(path, error) &&
           mirror_add_borrower(checkout->sync.mirror.directory, checkout->name, path, checkout->arena,
                               error) &&
           mirror_clone(&checkout->sync.mirror, path, code->base, error) &&
           write_git_config(checkout, &git, error) && extras_make_refs(&git, &extras, terms->branch, error) &&
           check_out_base(&git, terms, error) &&
           user_files_copy(&checkout->sync, terms, &record->private, error) &&
           make_mount_points(terms->confinement, checkout->arena, error) &&
           checkout_mark_saved(checkout, code->base, error);
}

bool checkout_open(Checkout *checkout, const char *name, const WorktreeTerms *terms, Client *client,
                   Arena *arena, GError **error)
{
    *checkout = (Checkout){name, .arena = arena};
    Worktree *record = &checkout->record;
    bool is_new = terms && !worktree_is_recorded(name);
    if (!is_new && !worktree_load(name, record, arena, error))
        return false;
    if (terms)
        record->terms = *terms;
    client_choose_team(client, &(TeamChoice){.team_id = record->terms.team});
    return sync_open(&checkout->sync, client, record->terms.code, record->terms.is_local, arena, error) &&
           (!is_new || create_worktree(checkout, error));
}

/* NULL on failure. */
static const char *read_script(const char *name, Arena *arena, GError **error)
{
    return builtin_text(arena_printf(arena, "git/%s.sh", name), arena, error);
}

/* Runs a script of data/git in the sandbox. Only the project's commit hooks get the network. */
static bool run_script(const Checkout *checkout, const char *name, bool runs_hooks, const GitCall *call,
                       GitOutput *output, GError **error)
{
    Arena *arena = checkout->arena;
    const char *common = read_script("common", arena, error);
    const char *body = common ? read_script(name, arena, error) : NULL;
    if (!body)
        return false;
    const char *script = arena_printf(arena, "%s%s", common, body);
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
    Program program = {argv.items, git.environment, .input_fd = call->input_fd};
    if (sandbox_wrap(&confinement, &program, arena, error) &&
        git_call_through(&program, call, output, arena, error))
        return true;
    const char *advice = error ? sandbox_advice((*error)->message) : NULL;
    g_prefix_error(error, "in the worktree%s%s%s: ", advice ? " (" : "", advice ? advice : "",
                   advice ? ")" : "");
    return false;
}

/* Removes and returns the records that come before the next empty record. */
static TextList pop_record_group(TextList *records)
{
    TextList group = {records->items, 0, 0};
    while (group.len < records->len && *group.items[group.len])
        group.len++;
    size_t consumed = MIN(group.len + 1, records->len);
    *records = (TextList){consumed ? records->items + consumed : NULL, records->len - consumed, 0};
    return group;
}

static bool find_left_out(Checkout *checkout, GError **error)
{
    GitOutput output;
    if (!run_script(checkout, "untracked", false, &(GitCall){0}, &output, error))
        return false;
    TextList records = git_records(&output, checkout->arena);
    LooseFiles files = {.untracked = pop_record_group(&records)};
    files.in_lfs = pop_record_group(&records);
    files.deleted = records;
    return left_out_find(checkout, &files, &checkout->left_out, error);
}

/* Reads records up to an empty one, and leaves the file's offset after it. */
static TextList read_records(int fd, Arena *arena)
{
    TextList records = {0};
    g_autoptr(GString) record = g_string_new(NULL);
    lseek(fd, 0, SEEK_SET);
    for (char byte; read(fd, &byte, 1) == 1 && (byte || record->len);) {
        g_string_append_c(record, byte);
        if (byte)
            continue;
        *LIST_PUSH(arena, &records) = arena_text(arena, record->str);
        g_string_truncate(record, 0);
    }
    return records;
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
    if (!find_left_out(checkout, error))
        return NULL;
    g_auto(Descriptor) input = git_input_file(checkout->left_out, error),
                       output = input < 0 ? -1 : mirror_scratch_file(mirror, error);
    GitCall call = {GIT_WORDS(record->start, message, runs_hooks ? "hooks" : ""), .more = record->private,
                    .input_fd = input, .output_fd = output};
    if (output < 0 || !run_script(checkout, "collect", runs_hooks, &call, NULL, error))
        return NULL;
    TextList records = read_records(output, checkout->arena);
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
    return is_imported && (mirror_has(mirror, tip) || mirror_add_ref(mirror, tip, error)) &&
                   import_lfs_files(checkout, tip, error)
               ? tip
               : NULL;
}

const char *checkout_snapshot(Checkout *checkout, int pack, GError **error)
{
    checkout->reads_only = true;
    if (!find_left_out(checkout, error))
        return NULL;
    TextList excluded = {0};
    LIST_EACH (path, checkout->left_out)
        if (!strstr(*path, IN_SUBMODULE))
            *LIST_PUSH(checkout->arena, &excluded) =
                arena_printf(checkout->arena, ":(exclude,literal)%s", *path);
    g_auto(Descriptor) input = git_input_file(excluded, error);
    GitCall call = {GIT_WORDS(checkout->record.start), .more = checkout->record.private, .input_fd = input,
                    .output_fd = pack};
    if (input < 0 || !run_script(checkout, "snapshot", false, &call, NULL, error))
        return NULL;
    TextList records = read_records(pack, checkout->arena);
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
    return run_script(checkout, "move", false, &call, NULL, error) &&
           checkout_mark_saved(checkout, commit, error);
}

bool checkout_tag(const Checkout *checkout, const char *name, const char *commit, GError **error)
{
    return run_script(checkout, "tag", false, &(GitCall){.words = GIT_WORDS(name, commit)}, NULL, error);
}

bool checkout_clean(const Checkout *checkout, GError **error)
{
    GitCall call = {.words = GIT_WORDS(relative_workspace(checkout))};
    LIST_EACH (path, checkout->left_out)
        *LIST_PUSH(checkout->arena, &call.more) =
            arena_printf(checkout->arena, "--exclude=%s", git_ignore_pattern(*path, checkout->arena));
    return run_script(checkout, "sweep", false, &call, NULL, error);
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
    if (!worktree_store(checkout->name, record, error))
        return false;
    if (checks_run(job, &notes, checkout->arena, setup_error))
        record->set_up = commit;
    return run_script(checkout, "forget-setup", false, &(GitCall){0}, NULL, error);
}

bool checkout_move_and_set_up(Checkout *checkout, const char *commit, const CheckJob *job, GError **error)
{
    Worktree *record = &checkout->record;
    g_autoptr(GError) setup_error = NULL;
    record->in_flux = true;
    if (!worktree_store(checkout->name, record, error) || !checkout_move(checkout, commit, error) ||
        !run_setup(checkout, commit, job, &setup_error, error))
        return false;
    record->in_flux = false;
    return worktree_store(checkout->name, record, error) &&
           (!setup_error || fail(error, error_code(setup_error), "%s", setup_error->message));
}

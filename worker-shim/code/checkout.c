#include "worker-shim/code/checkout.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "client/step.h"
#include "git/mirror.h"
#include "worker-shim/code/ignored.h"
#include "worker-shim/code/loans.h"
#include "worker-shim/code/records.h"
#include "worker-shim/sandbox/sandbox.h"

const char *checkout_path(const Checkout *checkout)
{
    return checkout->record.terms.confinement->checkout;
}

static const char *tree_of(const Checkout *checkout, const char *commit, GError **error)
{
    return GIT(&checkout->depot.mirror, error, "rev-parse",
               arena_printf(checkout->arena, "%s^{tree}", commit));
}

bool checkout_settle(Checkout *checkout, const char *commit, GError **error)
{
    return (checkout->record.settled = tree_of(checkout, commit, error)) &&
           worktree_store(checkout->name, &checkout->record, error);
}

bool checkout_is_settled(const Checkout *checkout, const char *commit)
{
    return g_strcmp0(tree_of(checkout, commit, NULL), checkout->record.settled) == 0;
}

static bool configure(const Checkout *checkout, const Git *git, GError **error)
{
    const Codebase *code = checkout->depot.code;
    Git user = git_in(code->root, checkout->arena);
    const Pair settings[] = {
        {"user.name", code->author},
        {"user.email", code->email},
        /* The sandbox hides the keys, and would end what git leaves running. */
        {"commit.gpgSign", "false"},
        {"gc.auto", "0"},
        /* Or git would overlook what the agent changes. */
        {"core.ignoreStat", "false"},
        {"core.autocrlf", checkout->depot.is_local ? GIT(&user, NULL, "config", "core.autocrlf") : NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (settings[i].value && !GIT(git, error, "config", "--", settings[i].name, settings[i].value))
            return false;
    return true;
}

/* No agent has been there yet, so git needs no sandbox. Without a record, what is there is from a cut start.
 */
static bool create(Checkout *checkout, GError **error)
{
    Worktree *record = &checkout->record;
    const WorktreeTerms *terms = &record->terms;
    const Codebase *code = terms->code;
    const char *path = checkout_path(checkout);
    Git git = git_in(path, checkout->arena);
    record->start = *LIST_PUSH(checkout->arena, &record->parents) = code->base;
    record->in_flux = true;
    return depot_fetch_base(&checkout->depot, error) && tree_remove(path, error) &&
           mirror_lend(checkout->depot.mirror.directory, checkout->name, path, checkout->arena, error) &&
           mirror_clone(&checkout->depot.mirror, path, code->base, error) &&
           configure(checkout, &git, error) &&
           GIT(&git, error, "checkout", "--quiet", "-B", terms->branch, code->base) &&
           ignored_files_copy(&checkout->depot, path, terms->runs_code, &record->private, error) &&
           (access(terms->confinement->workspace, F_OK) == 0 ||
            folder_make(terms->confinement->workspace, error)) &&
           checkout_settle(checkout, code->base, error);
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
    return depot_open(&checkout->depot, client, record->terms.code, record->terms.is_local, arena, error) &&
           (!is_new || create(checkout, error));
}

/* NULL on failure. */
static const char *read_script(const char *name, Arena *arena, GError **error)
{
    g_autofree char *path = data_path(arena_printf(arena, "git/%s.sh", name));
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, error);
    return arena_take(arena, text);
}

static bool run_script(const Checkout *checkout, const char *name, const GitCall *call, GError **error)
{
    Arena *arena = checkout->arena;
    const char *common = read_script("common", arena, error);
    const char *own = common ? read_script(name, arena, error) : NULL;
    if (!own)
        return false;
    const char *script = arena_printf(arena, "%s%s", common, own);
    TextList argv = {0};
    for (const char *const *word = GIT_WORDS("/bin/sh", "-c", script, name); *word; word++)
        *LIST_PUSH(arena, &argv) = *word;
    for (const char *const *word = call->words; word && *word; word++)
        *LIST_PUSH(arena, &argv) = *word;
    LIST_EACH (word, call->more)
        *LIST_PUSH(arena, &argv) = *word;
    *LIST_PUSH(arena, &argv) = NULL;

    Confinement confinement = *checkout->record.terms.confinement;
    confinement.workspace = confinement.checkout;
    confinement.may_write = confinement.checks_out = true;
    Git git = git_in(NULL, arena);
    /* Without its .git, it must not pass for a folder of some repository above it. */
    git_set_variable(&git, "GIT_DIR", arena_printf(arena, "%s/.git", confinement.checkout));
    git_set_variable(&git, "GIT_WORK_TREE", confinement.checkout);
    Program program = {argv.items, .environment = git.environment};
    if (sandbox_wrap(&confinement, &program, arena, error) &&
        git_call_through(&program, call, NULL, arena, error))
        return true;
    const char *advice = error ? sandbox_advice((*error)->message) : NULL;
    g_prefix_error(error, "git failed in the worktree%s%s%s: ", advice ? " (" : "", advice ? advice : "",
                   advice ? ")" : "");
    return false;
}

const char *checkout_collect(const Checkout *checkout, const char *message, GError **error)
{
    const Worktree *record = &checkout->record;
    const Git *mirror = &checkout->depot.mirror;
    g_auto(Descriptor) output = mirror_scratch_file(mirror, error);
    GitCall call = {GIT_WORDS(record->start, message), .more = record->private, .output_fd = output};
    if (output < 0 || !run_script(checkout, "collect", &call, error))
        return NULL;
    size_t size = strlen(record->start);
    char *tip = arena_alloc(checkout->arena, size + 1);
    if (pread(output, tip, size, 0) < 0 || lseek(output, (off_t)size + 1, SEEK_SET) < 0 ||
        !git_is_object_name(tip)) {
        error_set(error, ERROR_FAILED, "git named no commit in the worktree");
        return NULL;
    }
    return mirror_has(mirror, tip) || mirror_take_pack(mirror, output, tip, true, error) ? tip : NULL;
}

bool checkout_move(Checkout *checkout, const char *commit, GError **error)
{
    const WorktreeTerms *terms = &checkout->record.terms;
    GitCall call = {.words = GIT_WORDS(terms->branch, commit, terms->confinement->workspace)};
    return run_script(checkout, "move", &call, error) && checkout_settle(checkout, commit, error);
}

bool checkout_sweep(const Checkout *checkout, GError **error)
{
    GitCall call = {.words = GIT_WORDS(checkout->record.terms.confinement->workspace)};
    return run_script(checkout, "sweep", &call, error);
}

/* `failure` is that of the command. */
static bool set_up(Checkout *checkout, const char *commit, const CheckJob *job, GError **failure,
                   GError **error)
{
    Worktree *record = &checkout->record;
    if (!job || !job->setup || !record->terms.runs_code || g_strcmp0(record->set_up, commit) == 0)
        return true;
    const char *notes;
    record->set_up = NULL;
    if (!worktree_store(checkout->name, record, error))
        return false;
    if (checks_run(job, &notes, checkout->arena, failure))
        record->set_up = commit;
    return run_script(checkout, "forget-setup", &(GitCall){0}, error);
}

bool checkout_renew(Checkout *checkout, const char *commit, const CheckJob *job, GError **error)
{
    Worktree *record = &checkout->record;
    g_autoptr(GError) failure = NULL;
    record->in_flux = true;
    if (!worktree_store(checkout->name, record, error) || !checkout_move(checkout, commit, error) ||
        !set_up(checkout, commit, job, &failure, error))
        return false;
    record->in_flux = false;
    return worktree_store(checkout->name, record, error) &&
           (!failure || fail(error, error_code(failure), "%s", failure->message));
}

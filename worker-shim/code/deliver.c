/*
 * Delivers a team's work as branches in the user's repository. It changes nothing else, and loses no commit.
 */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "client/call.h"
#include "client/model/pager.h"
#include "git/lfs.h"
#include "git/mirror.h"
#include "worker-shim/code/extras.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/worktree_record.h"

typedef struct {
    const CodeStep *step;
    MirrorSync sync;
    Git user;
    const char *team;
    ParcelList all_parcels;
    ParcelList parcels;   /* those that hold work */
    const Parcel *result; /* the last merge, if any */
} BranchDelivery;

static bool read_parcels(BranchDelivery *delivery, GError **error)
{
    const CodeStep *step = delivery->step;
    delivery->all_parcels = delivery->parcels = (ParcelList){0};
    if (!pager_collect(step->client, OP_LIST_PARCELS, &(ListParcels){0}, &delivery->all_parcels, step->arena,
                       error))
        return false;
    LIST_EACH (parcel, delivery->all_parcels) {
        /* Work that was offered and then not accepted counts as saved once the team has ended. */
        bool holds_work = parcel->kind == PARCEL_SAVED || parcel->kind == PARCEL_WORK ||
                          (parcel->kind == PARCEL_MERGED && parcel->accepted);
        if (holds_work && parcel->commit)
            *LIST_PUSH(step->arena, &delivery->parcels) = *parcel;
    }
    LIST_EACH (parcel, delivery->parcels)
        if (parcel->kind == PARCEL_MERGED)
            delivery->result = parcel;
    return true;
}

static const char *branch_tip(const BranchDelivery *delivery, const char *branch)
{
    return GIT(&delivery->user, NULL, "rev-parse", "--verify", "--quiet",
               arena_printf(delivery->step->arena, "refs/heads/%s", branch));
}

static bool mark_delivered(const BranchDelivery *delivery, IntList parcels, const char *branch,
                           GError **error)
{
    return !parcels.len || call_parcel_mark(delivery->step->client, &(ParcelMark){parcels, .branch = branch},
                                            NULL, delivery->step->arena, error);
}

/* The user's branches NAME, NAME/... and NAME-... that pass `filter`, as a set. NULL on failure. */
static GHashTable *find_branches(const BranchDelivery *delivery, const char *name, const char *filter,
                                 GError **error)
{
    Arena *arena = delivery->step->arena;
    GitCall call = {.words = GIT_WORDS("for-each-ref", filter, "--format=%(refname:lstrip=2)",
                                       arena_printf(arena, "refs/heads/%s", name),
                                       arena_printf(arena, "refs/heads/%s-*", name),
                                       arena_printf(arena, "refs/heads/%s-*/**", name))};
    return git_call_set(&delivery->user, &call, error);
}

/* A branch NAME/X makes NAME unavailable too. */
static GHashTable *find_taken_names(const BranchDelivery *delivery, const char *name, GError **error)
{
    GHashTable *taken = find_branches(delivery, name, "--sort=refname", error);
    g_autofree const char **branches =
        taken ? (const char **)g_hash_table_get_keys_as_array(taken, NULL) : NULL;
    for (const char **branch = branches; branch && *branch; branch++)
        g_hash_table_add(taken, arena_copy(delivery->step->arena, *branch,
                                           strlen(name) + strcspn(*branch + strlen(name), "/")));
    return taken;
}

/* Git cannot have `squad/TEAM` beside a branch `squad`, so the slashes then become dashes. */
static const char *usable_branch_name(const BranchDelivery *delivery, const char *name)
{
    Arena *arena = delivery->step->arena;
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        if (branch_tip(delivery, arena_copy(arena, name, (size_t)(slash - name))))
            return g_strdelimit(arena_text(arena, name), "/", '-');
    return name;
}

/* Whether the result has the commit, or a signed or replayed copy of it. */
static bool is_in_result(const BranchDelivery *delivery, const char *commit)
{
    const Git *mirror = &delivery->sync.mirror;
    if (!delivery->result || !git_has_commit(mirror, commit))
        return false;
    TextList covered =
        text_list_concat(mirror->arena, ONE_TEXT(delivery->result->commit), delivery->result->replaces);
    g_autoptr(GHashTable) outside = git_commits_between(mirror, ONE_TEXT(commit), covered, NULL);
    return outside && !g_hash_table_size(outside);
}

/* Moves a branch to `next`, if it was made for this team, is not checked out, and would lose no work. */
static bool try_move_branch(const BranchDelivery *delivery, const char *branch, const Parcel *next)
{
    const char *tip = branch_tip(delivery, branch);
    LIST_EACH (parcel, delivery->parcels) {
        if (!tip || g_strcmp0(parcel->branch, branch) != 0)
            continue;
        if (next->kind == PARCEL_MERGED
                ? is_in_result(delivery, tip)
                : g_str_equal(parcel->commit, tip) && git_contains(&delivery->user, next->commit, tip))
            return GIT(&delivery->user, NULL, "branch", "--force", "--no-track", branch, next->commit) !=
                   NULL;
    }
    return false;
}

static bool copy_to_user(const BranchDelivery *delivery, const char *commit, GError **error)
{
    const Git *user = &delivery->user, *mirror = &delivery->sync.mirror;
    const Codebase *code = delivery->sync.code;
    TextList known = {0}, hashes = {0};
    *LIST_PUSH(mirror->arena, &known) = code->base;
    LIST_EACH (parcel, delivery->all_parcels)
        if (parcel->kind == PARCEL_TARGET && mirror_has(mirror, parcel->commit))
            *LIST_PUSH(mirror->arena, &known) = parcel->commit;
    if (!git_has_commit(user, commit) && !mirror_copy(mirror, mirror, user, commit, known, error))
        return false;
    const char *mirror_lfs_store = extras_lfs_store(mirror), *store = NULL;
    return access(mirror_lfs_store, F_OK) != 0 ||
           (lfs_list(mirror, commit, ONE_TEXT(code->base), &hashes, error) &&
            (store = lfs_store(user, error)) &&
            lfs_copy(mirror_lfs_store, ".", store, hashes, mirror->arena, error));
}

static bool make_branch(const BranchDelivery *delivery, const Parcel *parcel, const char *wanted_name,
                        GError **error)
{
    const Git *user = &delivery->user;
    const char *commit = parcel->commit, *name = usable_branch_name(delivery, wanted_name), *branch = name;
    g_autoptr(GHashTable) taken = NULL, containing = NULL;
    if (!copy_to_user(delivery, commit, error) || !(taken = find_taken_names(delivery, name, error)) ||
        !(containing =
              find_branches(delivery, name, arena_printf(user->arena, "--contains=%s", commit), error)))
        return false;
    /* Tries NAME, NAME-2 and so on, until a branch is free, can be moved, or already contains the commit. */
    for (int number = 2; g_hash_table_contains(taken, branch) && !try_move_branch(delivery, branch, parcel) &&
                         !g_hash_table_contains(containing, branch);
         number++)
        branch = arena_printf(user->arena, "%s-%d", name, number);
    return (g_hash_table_contains(taken, branch) ||
            GIT(user, error, "branch", "--no-track", "--create-reflog", branch, commit)) &&
           mark_delivered(delivery, (IntList){&(int64_t){parcel->id}, 1, 1}, branch, error);
}

static bool fetch_base_and_parcels(const BranchDelivery *delivery, IntList ids, ParcelList *parcels,
                                   GError **error)
{
    return sync_fetch_base(&delivery->sync, error) && sync_fetch(&delivery->sync, ids, parcels, error);
}

static bool fetch_result(const BranchDelivery *delivery, GError **error)
{
    return fetch_base_and_parcels(delivery, (IntList){&(int64_t){delivery->result->id}, 1, 1},
                                  &(ParcelList){0}, error);
}

/*
 * Lists the commits that need no signing: the user's own, and those that are signed already. Refs that were
 * made after the team began are not used, because they may hold the team's commits.
 */
static TextList list_signing_exemptions(const MirrorSync *sync, ParcelList parcels)
{
    const Codebase *code = sync->code;
    Arena *arena = sync->arena;
    TextList exempt = {0};
    Extras extras;
    bool has_refs = sync_load_snapshot(sync, code->snapshot, &extras);
    LIST_EACH (ref, extras.refs)
        if (!g_regex_match_simple(" refs/(heads|remotes/[^/]+)/squad[/-]", *ref, 0, 0))
            *LIST_PUSH(arena, &exempt) = arena_copy(arena, *ref, strcspn(*ref, " "));
    bool base_is_team_branch = has_refs && code->branch && g_str_has_prefix(code->branch, "squad");
    if (!base_is_team_branch)
        *LIST_PUSH(arena, &exempt) = code->base;
    if (!base_is_team_branch && code->branch)
        *LIST_PUSH(arena, &exempt) = arena_printf(arena, "refs/heads/%s", code->branch);
    bool any_signed = false;
    LIST_EACH (parcel, parcels) {
        any_signed |= parcel->copy_of != 0;
        /*
         * If the user has committed on top of a result that was never signed, their commits are signed with
         * it.
         */
        if (parcel->copy_of || (parcel->kind == PARCEL_TARGET && (any_signed || !parcel->own_branch)))
            *LIST_PUSH(arena, &exempt) = parcel->commit;
    }
    return exempt;
}

/* The signed copy becomes the team's result, so that later work builds on it. */
static bool replace_with_signed(const MirrorSync *sync, ParcelList parcels, const Parcel *result,
                                GError **error)
{
    Git user = git_in(sync->code->root, sync->arena);
    Parcel copy = *result;
    copy.commit = history_sign(&user, result->commit, list_signing_exemptions(sync, parcels), error);
    if (!copy.commit || g_str_equal(copy.commit, result->commit))
        return copy.commit != NULL;
    copy.copy_of = result->id;
    copy.blobs = copy.extras = (TextList){0};
    *LIST_PUSH(sync->arena, &copy.needs) = result->id;
    *LIST_PUSH(sync->arena, &copy.replaces) = result->commit;
    return sync_import(sync, copy.commit, NULL, error) &&
           sync_upload(sync, copy.commit, ONE_TEXT(result->commit), &copy.blobs, error) &&
           call_parcel_put(sync->client, &(ParcelPut){.parcel = copy}, NULL, sync->arena, error);
}

static bool needs_signing(const BranchDelivery *delivery)
{
    const Parcel *result = delivery->result;
    Signing signing = delivery->step->job.signing;
    return result && !result->copy_of && (signing == SIGNING_ANY || (signing && !result->delivered)) &&
           git_signs_commits(&delivery->user);
}

static bool sign_result(BranchDelivery *delivery, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!fetch_result(delivery, error) || !copy_to_user(delivery, delivery->result->commit, error))
        return false;
    if (replace_with_signed(&delivery->sync, delivery->all_parcels, delivery->result, &cause))
        return read_parcels(delivery, error);
    /*
     * A locked signing key must not keep the user from reading the result, so the team's branch is made
     * unsigned.
     */
    return delivery->step->job.signing == SIGNING_NEW ||
           fail(error, ERROR_FAILED,
                "commit.gpgSign is set, and the team's commits could not be signed; check that `git commit` "
                "can sign, and run "
                "this again. %s",
                cause->message);
}

/* Deletes the branches of saved work that the result contains, unless the user has moved them. */
static bool delete_merged_branches(const BranchDelivery *delivery, GError **error)
{
    LIST_EACH (parcel, delivery->parcels) {
        if (parcel->kind == PARCEL_MERGED || !parcel->branch || !is_in_result(delivery, parcel->commit) ||
            g_strcmp0(branch_tip(delivery, parcel->branch), parcel->commit) != 0 ||
            !GIT(&delivery->user, NULL, "branch", "-D", parcel->branch))
            continue;
        /* The branch's earlier tips have its name too. */
        IntList tips = {0};
        LIST_EACH (other, delivery->parcels)
            if (g_strcmp0(other->branch, parcel->branch) == 0)
                *LIST_PUSH(delivery->step->arena, &tips) = other->id;
        if (!mark_delivered(delivery, tips, NULL, error))
            return false;
    }
    return true;
}

static bool deliver_result(const BranchDelivery *delivery, GError **error)
{
    const Parcel *result = delivery->result;
    if (!result || result->delivered)
        return true;
    IntList earlier = {0};
    LIST_EACH (parcel, delivery->parcels)
        if (parcel->kind == PARCEL_MERGED && parcel != result && !parcel->delivered)
            *LIST_PUSH(delivery->step->arena, &earlier) = parcel->id;
    return fetch_result(delivery, error) &&
           make_branch(delivery, result, arena_printf(delivery->step->arena, "squad/%s", delivery->team),
                       error) &&
           mark_delivered(delivery, earlier, NULL, error) && delete_merged_branches(delivery, error);
}

static bool needs_saved_branch(const BranchDelivery *delivery, const Parcel *parcel)
{
    return !parcel->delivered && parcel->kind != PARCEL_MERGED &&
           (delivery->step->job.everything || parcel->kind == PARCEL_SAVED);
}

/*
 * Makes branches for a member's work that no other branch contains. The newest gets the member's plain name.
 */
static bool deliver_member(const BranchDelivery *delivery, const char *member, GError **error)
{
    Arena *arena = delivery->step->arena;
    IntList ids = {0}, contained = {0};
    ParcelList fetched;
    TextList commits = {0}, tips;
    if (delivery->result)
        *LIST_PUSH(arena, &ids) = delivery->result->id;
    LIST_EACH (parcel, delivery->parcels)
        if (needs_saved_branch(delivery, parcel) && g_str_equal(parcel->member, member))
            *LIST_PUSH(arena, &ids) = parcel->id;
    if (!fetch_base_and_parcels(delivery, ids, &fetched, error))
        return false;
    LIST_EACH (parcel, fetched)
        *LIST_PUSH(arena, &commits) = parcel->commit;
    if (!history_tips(&delivery->sync.mirror, commits, &tips, error))
        return false;
    g_autoptr(GHashTable) tips_without_branch = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (tip, tips)
        if (!is_in_result(delivery, *tip))
            g_hash_table_add(tips_without_branch, (void *)*tip);
    const char *branch = arena_printf(arena, "squad-saved/%s/%s", delivery->team, member);
    for (size_t i = delivery->parcels.len; i--;) {
        Parcel *parcel = &delivery->parcels.items[i];
        if (!needs_saved_branch(delivery, parcel) || !g_str_equal(parcel->member, member))
            continue;
        parcel->delivered = true;
        if (!g_hash_table_remove(tips_without_branch, parcel->commit))
            *LIST_PUSH(arena, &contained) = parcel->id;
        else if (!make_branch(delivery, parcel, branch, error))
            return false;
    }
    return mark_delivered(delivery, contained, NULL, error);
}

bool code_deliver(const CodeStep *step, GError **error)
{
    TeamView team;
    if (!call_team_get(step->client, &(TeamGet){0}, &team, step->arena, error))
        return false;
    /* The team's local host may have lost its key before it had saved all worktrees. */
    CodeStep teardown_step = *step;
    teardown_step.job.names = worktrees_recorded(step->job.team, step->arena);
    if (team.team.state == TEAM_ARCHIVED)
        code_tear_down(&teardown_step, error);
    client_choose_team(step->client, &(TeamChoice){.team_id = step->job.team});

    BranchDelivery delivery = {step, .user = git_in(step->job.code->root, step->arena),
                               .team = team.team.spec.name};
    if (!sync_open(&delivery.sync, step->client, step->job.code, true, step->arena, error))
        return false;
    g_auto(Descriptor) held_lock =
        file_lock_waiting(arena_printf(step->arena, "%s/delivering", delivery.sync.mirror.directory), error);
    if (held_lock < 0 || !read_parcels(&delivery, error) ||
        (needs_signing(&delivery) && !sign_result(&delivery, error)) || !deliver_result(&delivery, error))
        return false;
    LIST_EACH (parcel, delivery.parcels)
        if (needs_saved_branch(&delivery, parcel) && !deliver_member(&delivery, parcel->member, error))
            return false;
    return true;
}

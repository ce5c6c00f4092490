#include "lead/forge/request_range.h"

#include <string.h>

#include "base/error.h"
#include "base/text_list.h"
#include "lead/forge/pull.h"

typedef struct {
    const Git *git;
    const char *number, *remote;
    const char *tip;
    const char *merge; /* the forge's trial merge of the request into its base, if it keeps one */
} PullRefs;

/* Returns the commit of the first of these refs that is in the output of ls-remote, or NULL. */
static const char *find_listed_commit(const Git *git, const char *listing, const char *const *refs)
{
    TextList lines = git_lines(listing ? listing : "", git->arena);
    for (; *refs; refs++) {
        LIST_EACH (line, lines) {
            const char *tab = strchr(*line, '\t');
            if (tab && g_str_equal(tab + 1, *refs))
                return arena_copy(git->arena, *line, (size_t)(tab - *line));
        }
    }
    return NULL;
}

/* `tip` stays NULL if the remote has no such request. */
static bool look_up_pull_refs(PullRefs *pull, GError **error)
{
    const Git *git = pull->git;
    const char *heads[] = {arena_printf(git->arena, "refs/pull/%s/head", pull->number),
                           arena_printf(git->arena, "refs/merge-requests/%s/head", pull->number), NULL};
    const char *merges[] = {arena_printf(git->arena, "refs/pull/%s/merge", pull->number),
                            arena_printf(git->arena, "refs/merge-requests/%s/merge", pull->number), NULL};
    const char *listing =
        GIT(git, error, "ls-remote", "--", pull->remote, heads[0], heads[1], merges[0], merges[1]);
    pull->tip = find_listed_commit(git, listing, heads);
    pull->merge = find_listed_commit(git, listing, merges);
    return listing != NULL;
}

static bool fetch_commit(const PullRefs *pull, const char *commit, GError **error)
{
    if (!git_is_object_name(commit))
        return fail(error, ERROR_FAILED, "the remote `%s` named no commit", pull->remote);
    return git_has_commit(pull->git, commit) ||
           GIT(pull->git, error, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc",
               "--no-recurse-submodules", "--", pull->remote, commit);
}

/* Sets `commit` to the ref's current commit on the remote, or to NULL if the remote lacks the ref. */
static bool fetch_ref(const PullRefs *pull, const char *ref, const char **commit, GError **error)
{
    const char *listing = GIT(pull->git, error, "ls-remote", "--", pull->remote, ref);
    *commit = find_listed_commit(pull->git, listing, GIT_WORDS(ref));
    return listing && (!*commit || fetch_commit(pull, *commit, error));
}

static TextList remotes_to_ask(const Git *git, const char *named_remote)
{
    const char *listing = GIT(git, NULL, "remote");
    TextList all = git_lines(listing ? listing : "", git->arena), chosen = {0};
    /* A fork's requests are on the repository that it was forked from. */
    const char *const *wanted = named_remote && text_list_has(all, named_remote)
                                    ? GIT_WORDS(named_remote)
                                    : GIT_WORDS("upstream", "origin");
    for (; *wanted; wanted++)
        if (text_list_has(all, *wanted))
            *LIST_PUSH(git->arena, &chosen) = *wanted;
    return chosen.len ? chosen : all;
}

static bool find_request(PullRefs *found, const char *named_remote, TextList *notes, GError **error)
{
    Arena *arena = found->git->arena;
    TextList remotes = remotes_to_ask(found->git, named_remote);
    const char *lookup_error = NULL;
    LIST_EACH (remote, remotes) {
        g_autoptr(GError) cause = NULL;
        PullRefs pull = {found->git, found->number, .remote = *remote};
        if (!look_up_pull_refs(&pull, &cause) && !found->tip)
            lookup_error = arena_printf(arena, "cannot look up pull request %s on `%s`: %s", pull.number,
                                        *remote, cause->message);
        if (pull.tip && !found->tip)
            *found = pull;
        else if (pull.tip && !g_str_equal(pull.tip, found->tip))
            *LIST_PUSH(arena, notes) = arena_printf(
                arena, "this is the pull request %s of `%s`; write 'PR#%s on %s' for that remote's",
                pull.number, found->remote, pull.number, *remote);
    }
    if (found->tip && lookup_error)
        *LIST_PUSH(arena, notes) = lookup_error;
    if (found->tip)
        return true;
    if (lookup_error)
        return fail(error, ERROR_FAILED, "%s", lookup_error);
    if (!remotes.len)
        return fail(error, ERROR_NOT_FOUND, "this repository has no remote to fetch pull request %s from",
                    found->number);
    return fail(error, ERROR_NOT_FOUND, "the %s %s %s no pull request %s",
                remotes.len > 1 ? "remotes" : "remote", text_list_join(arena, remotes),
                remotes.len > 1 ? "have" : "has", found->number);
}

static const char *parent_of(const Git *git, const char *commit, int parent_number)
{
    return GIT(git, NULL, "rev-parse", "--verify", "--quiet",
               arena_printf(git->arena, "%s^%d", commit, parent_number));
}

/*
 * Returns the branch's commit or, if the branch contains the request, its commit just before that merge.
 * Returns NULL if the request was merged by a fast-forward.
 */
static const char *commit_before_merge(const PullRefs *pull, const char *branch)
{
    const Git *git = pull->git;
    if (!branch || !git_contains(git, branch, pull->tip))
        return branch;
    const char *listing =
        GIT(git, NULL, "rev-list", "--first-parent", "--merges", branch, "--not", pull->tip);
    TextList merges = git_lines(listing ? listing : "", git->arena);
    /*
     * A binary search works, because the newest merges come first, so those that contain the request precede
     * those that do not.
     */
    size_t containing = 0;
    for (size_t end = merges.len; containing < end;) {
        size_t middle = (containing + end) / 2;
        if (git_contains(git, merges.items[middle], pull->tip))
            containing = middle + 1;
        else
            end = middle;
    }
    const char *before = containing ? parent_of(git, merges.items[containing - 1], 1) : NULL;
    return before && !git_contains(git, before, pull->tip) ? before : NULL;
}

/* The three base_from functions leave `base` NULL if they cannot find the base. */

static bool base_from_forge(const PullRefs *pull, const char **base, GError **error)
{
    const Git *git = pull->git;
    const char *url = GIT(git, error, "remote", "get-url", "--", pull->remote), *branch;
    Forge forge;
    if (!url || !forge_from_url(git->directory, pull->remote, url, &forge, git->arena, error))
        return false;
    Pull reported;
    if (!forge_log_in(&forge, NULL, NULL) ||
        !pull_get(&forge, g_ascii_strtoll(pull->number, NULL, 10), &reported, NULL) || !*reported.base)
        return true;
    if (!fetch_ref(pull, arena_printf(git->arena, "refs/heads/%s", reported.base), &branch, error))
        return false;
    *base = commit_before_merge(pull, branch);
    if (!*base && *reported.base_commit && fetch_commit(pull, reported.base_commit, NULL))
        *base = commit_before_merge(pull, reported.base_commit);
    return true;
}

static bool base_from_trial_merge(const PullRefs *pull, const char **base, GError **error)
{
    const Git *git = pull->git;
    const char *head;
    if (!pull->merge)
        return true;
    if (!fetch_commit(pull, pull->merge, error))
        return false;
    *base = commit_before_merge(pull, parent_of(git, pull->merge, 1));
    if (!*base || g_strcmp0(parent_of(git, pull->merge, 2), pull->tip) == 0)
        return true;
    /* The trial merge is of an earlier push, and the request may have merged in more of its base since. */
    if (!fetch_ref(pull, "HEAD", &head, error))
        return false;
    head = commit_before_merge(pull, head);
    *base = head && git_contains(git, head, *base) ? head : *base;
    return true;
}

static bool base_from_default_branch(const PullRefs *pull, const char **base, GError **error)
{
    const Git *git = pull->git;
    const char *head, *prefix = arena_printf(git->arena, "refs/remotes/%s/", pull->remote);
    if (!fetch_ref(pull, "HEAD", &head, error))
        return false;
    /* A remote with a working tree may have the request itself checked out. */
    const char *cloned_head = GIT(git, NULL, "symbolic-ref", arena_printf(git->arena, "%sHEAD", prefix));
    if ((!head || g_str_equal(head, pull->tip)) && cloned_head && g_str_has_prefix(cloned_head, prefix) &&
        !fetch_ref(pull, arena_printf(git->arena, "refs/heads/%s", cloned_head + strlen(prefix)), &head,
                   error))
        return false;
    *base = commit_before_merge(pull, head);
    return true;
}

bool request_range_fetch(const Git *git, const char *number, const char *remote, RequestRange *range,
                         GError **error)
{
    PullRefs pull = {git, .number = number};
    *range = (RequestRange){0};
    if (!find_request(&pull, remote, &range->notes, error) || !fetch_commit(&pull, pull.tip, error) ||
        !base_from_forge(&pull, &range->base, error) ||
        (!range->base && !base_from_trial_merge(&pull, &range->base, error)))
        return false;
    range->tip = pull.tip;
    if (range->base)
        return true;
    *LIST_PUSH(git->arena, &range->notes) = arena_printf(
        git->arena,
        "`%s` does not say what pull request %s is based on, so its default branch is taken; for another, "
        "review the range BASE..%.12s",
        pull.remote, number, pull.tip);
    return base_from_default_branch(&pull, &range->base, error) &&
           (range->base ||
            fail(error, ERROR_INVALID,
                 "cannot tell where pull request %s begins: it was merged by a fast-forward, or `%s` has no "
                 "default branch; log in to the forge, or review the range BASE..%.12s",
                 number, pull.remote, pull.tip));
}

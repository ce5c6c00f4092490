#include "git/merge.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "git/mirror.h"

typedef struct {
    Git git;
    const CommitAuthor *author;
    Merged *merged;
} MergeContext;

typedef struct {
    TextList mergeable;      /* the tips that can be merged as they are */
    TextList to_replay;      /* the tips that build on a replaced commit */
    TextList replaced;       /* the commits that the sources replace */
    MergeSourceList sources; /* without those that the latest result contains */
} SortedSources;

static TextList source_commits(MergeSourceList sources, Arena *arena)
{
    TextList commits = {0};
    /* The user's branch is the first parent, as it would be in their own merge. */
    for (int pinned = 1; pinned >= 0; pinned--)
        LIST_EACH (source, sources)
            if (source->is_pinned == pinned)
                *LIST_PUSH(arena, &commits) = source->commit;
    return commits;
}

/*
 * Drops the sources that the latest result already contains, because their lists of replaced commits are out
 * of date.
 */
static bool drop_merged(const Git *mirror, MergeSourceList *sources, GError **error)
{
    const MergeSource *latest_result = NULL;
    LIST_EACH (source, *sources)
        latest_result = source->is_result ? source : latest_result;
    if (!latest_result)
        return true;
    TextList merged =
        text_list_concat(mirror->arena, ONE_TEXT(latest_result->commit), latest_result->replaces);
    g_autoptr(GHashTable) not_contained =
        git_commits_between(mirror, source_commits(*sources, mirror->arena), merged, error);
    MergeSourceList kept = {0};
    LIST_EACH (source, *sources)
        if (not_contained && (source >= latest_result || source->is_pinned ||
                              g_hash_table_contains(not_contained, source->commit)))
            *LIST_PUSH(mirror->arena, &kept) = *source;
    *sources = kept;
    return not_contained != NULL;
}

/* Adds to `missing` those of the commits that the mirror has and `tip` does not contain. */
static bool find_missing(const Git *mirror, const char *tip, TextList commits, TextList *missing,
                         GError **error)
{
    g_autoptr(GHashTable) not_contained = git_commits_between(mirror, commits, ONE_TEXT(tip), error);
    LIST_EACH (commit, commits)
        if (not_contained && g_hash_table_remove(not_contained, *commit))
            *LIST_PUSH(mirror->arena, missing) = *commit;
    return not_contained != NULL;
}

static bool find_replaced(const Git *mirror, MergeSourceList sources, TextList *replaced)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = sources.len; i--;) {
        const MergeSource *source = &sources.items[i];
        LIST_EACH (commit, source->replaces)
            if (g_hash_table_add(seen, (void *)*commit) && git_has_commit(mirror, *commit))
                *LIST_PUSH(mirror->arena, replaced) = *commit;
        /* The user may have reset a branch to this commit, so older sources do not count as replacing it. */
        g_hash_table_add(seen, (void *)source->commit);
    }
    return replaced->len > 0;
}

/*
 * Finds the sources whose whole history is current: those that replace other commits and contain no replaced
 * one, and the pinned ones.
 */
static bool find_current(const Git *mirror, MergeSourceList sources, TextList replaced, TextList *current,
                         GError **error)
{
    LIST_EACH (source, sources) {
        TextList missing = {0};
        if (source->replaces.len && !find_missing(mirror, source->commit, replaced, &missing, error))
            return false;
        if (source->is_pinned || missing.len == replaced.len)
            *LIST_PUSH(mirror->arena, current) = source->commit;
    }
    return true;
}

static bool check_builds_on_removed(const Git *mirror, const char *commit, TextList current,
                                    GHashTable *removed, bool *builds, GError **error)
{
    g_autoptr(GHashTable) own_commits = git_commits_between(mirror, ONE_TEXT(commit), current, error);
    g_autoptr(GList) names = own_commits ? g_hash_table_get_keys(own_commits) : NULL;
    for (const GList *name = names; name; name = name->next)
        *builds |= g_hash_table_contains(removed, name->data);
    return own_commits != NULL;
}

/* Removes the replaced commits from `commits`, and moves the tips that build on them to `to_replay`. */
static bool separate_stale_tips(const Git *mirror, MergeSourceList sources, TextList replaced,
                                TextList *commits, TextList *to_replay, GError **error)
{
    TextList current = {0}, others = {0};
    if (!find_current(mirror, sources, replaced, &current, error))
        return false;
    if (!current.len)
        return true;
    g_assert(commits->len);
    g_autoptr(GHashTable) removed = git_commits_between(mirror, replaced, current, error);
    if (!removed)
        return false;
    LIST_EACH (commit, *commits)
        if (!g_hash_table_contains(removed, *commit))
            *LIST_PUSH(mirror->arena, &others) = *commit;
    if (!history_tips(mirror, others, &others, error))
        return false;
    /* The first commit stays first if it is current, because it becomes the merge's first parent. */
    *commits = text_list_concat(
        mirror->arena, (TextList){commits->items, text_list_has(current, commits->items[0]), 0}, current);
    LIST_EACH (tip, others) {
        bool is_stale = false;
        if (!check_builds_on_removed(mirror, *tip, current, removed, &is_stale, error))
            return false;
        TextList *list = is_stale ? to_replay : commits;
        *LIST_PUSH(mirror->arena, list) = *tip;
    }
    return true;
}

static bool sort_sources(const Git *mirror, MergeSourceList sources, SortedSources *sorted, GError **error)
{
    *sorted = (SortedSources){0};
    if (!drop_merged(mirror, &sources, error))
        return false;
    sorted->sources = sources;
    TextList commits = source_commits(sources, mirror->arena);
    return (!find_replaced(mirror, sources, &sorted->replaced) ||
            separate_stale_tips(mirror, sources, sorted->replaced, &commits, &sorted->to_replay, error)) &&
           history_tips(mirror, commits, &sorted->mergeable, error);
}

/* Returns the tree, or NULL. */
static const char *merge_trees(const Git *git, const char *ours, const char *theirs, TextList *conflicted,
                               GError **error)
{
    GitCall call = {
        GIT_WORDS("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs),
        .allows_exit_1 = true};
    GitOutput output;
    if (!git_call(git, &call, &output, error))
        return NULL;
    TextList records = git_records(&output, git->arena);
    if (!records.len) {
        error_set(error, ERROR_FAILED, "git merge-tree gave no tree; squadbus needs git 2.38 or later");
        return NULL;
    }
    for (size_t i = 1; i < records.len && *records.items[i]; i++)
        *LIST_PUSH(git->arena, conflicted) = records.items[i];
    /* Git can report a conflict without naming a file, so the whole tree is listed instead. */
    if (output.exited_1 && records.len == 1)
        *LIST_PUSH(git->arena, conflicted) = ".";
    return records.items[0];
}

/* The merge takes the date of the newer commit, so that its hash does not depend on when it is made. */
static bool commit_merge(const MergeContext *merge, const char *tree, const char *next, bool is_parent,
                         GError **error)
{
    const Git *git = &merge->git;
    const char *both[] = {merge->merged->commit, next};
    CommitAuthor author = *merge->author;
    author.date = GIT(git, error, "log", "-1", "--no-walk=sorted", "--format=@%ct +0000", both[0], both[1]);
    const char *subject = author.date ? GIT(git, error, "log", "-1", "--format=%s", next) : NULL;
    return subject && (merge->merged->commit = history_commit(
                           git, &author, tree, (TextList){both, 1 + is_parent, 2},
                           is_parent ? arena_printf(git->arena, "Merge \"%s\"", subject) : subject, error));
}

static bool merge_next(const MergeContext *merge, const char *next, GError **error)
{
    Merged *merged = merge->merged;
    const char *tree = merge_trees(&merge->git, merged->commit, next, &merged->conflicted, error);
    return tree && commit_merge(merge, tree, next, true, error);
}

/*
 * Applies to `onto` the changes that `commit` has made since `known`. Returns the tree, or NULL on failure.
 */
static const char *apply_changes(const MergeContext *merge, const char *onto, const char *commit,
                                 TextList known, TextList *conflicted, GError **error)
{
    /* merge-tree takes no merge base before git 2.40, so one is given through this commit's parents. */
    CommitAuthor author = {merge->author->name, merge->author->email, .date = "@0 +0000"};
    const char *ours = history_commit(&merge->git, &author, onto, known, "Replay", error);
    return ours ? merge_trees(&merge->git, ours, commit, conflicted, error) : NULL;
}

static bool has_tree(const Git *git, const char *commit, const char *tree)
{
    return g_strcmp0(GIT(git, NULL, "rev-parse", arena_printf(git->arena, "%s^{tree}", commit)), tree) == 0;
}

/* Copies the tip's commits one by one. Returns NULL if one of them conflicts. */
static const char *copy_commits(const MergeContext *merge, const char *tip, TextList known)
{
    const Git *git = &merge->git;
    const char *onto = merge->merged->commit;
    TextList commits, conflicted = {0};
    GitCall call = {GIT_WORDS("rev-list", "--reverse", "--topo-order", "--no-merges", tip, "--not"),
                    .more = known};
    if (!git_call_lines(git, &call, &commits, NULL))
        return NULL;
    LIST_EACH (commit, commits) {
        const char *parent = arena_printf(git->arena, "%s^", *commit), *message;
        const char *tree = apply_changes(merge, onto, *commit, ONE_TEXT(parent), &conflicted, NULL);
        CommitAuthor author;
        if (!tree || conflicted.len || !history_read(git, *commit, &author, &message, NULL))
            return NULL;
        if (!has_tree(git, onto, tree) &&
            !(onto = history_commit(git, &author, tree, ONE_TEXT(onto), message, NULL)))
            return NULL;
    }
    return onto;
}

/*
 * If the copied commits would end in a different tree, for example because a merge among them resolved a
 * conflict, they are replaced by a single commit.
 */
static bool replay(const MergeContext *merge, const char *tip, TextList known, GError **error)
{
    Merged *merged = merge->merged;
    const char *tree = apply_changes(merge, merged->commit, tip, known, &merged->conflicted, error);
    if (!tree)
        return false;
    const char *copy = merged->conflicted.len ? NULL : copy_commits(merge, tip, known);
    if (!copy || !has_tree(&merge->git, copy, tree))
        return commit_merge(merge, tree, tip, false, error);
    merged->commit = copy;
    return true;
}

/*
 * Lists the replaced commits whose changes the tip must lose. Those that its own history has replaced do not
 * count: the unsigned original of a second result builds on the first result, which must be replayed too.
 */
static TextList replaced_under(const Git *git, const SortedSources *sorted, const char *tip)
{
    TextList commits = {0};
    LIST_EACH (source, sorted->sources) {
        bool is_in_history = source->replaces.len && git_contains(git, tip, source->commit);
        LIST_EACH (commit, source->replaces)
            if (text_list_has(sorted->replaced, *commit) &&
                (!is_in_history || git_contains(git, tip, *commit)))
                *LIST_PUSH(git->arena, &commits) = *commit;
    }
    return commits;
}

/*
 * Git reads merge attributes only from checked-out .gitattributes files, so those get a temporary checkout.
 */
static bool merge_all(MergeContext merge, const SortedSources *sorted, GError **error)
{
    Git *git = &merge.git;
    const Merged *merged = merge.merged;
    const char *folder = arena_take(git->arena, g_dir_make_tmp("squadbus-merge-XXXXXX", error));
    if (!folder)
        return false;
    git->directory = arena_printf(git->arena, "%s/files", folder);
    git_set_variable(git, "GIT_WORK_TREE", git->directory);
    git_set_variable(git, "GIT_INDEX_FILE", arena_printf(git->arena, "%s/index", folder));
    GitCall restore_call = {
        GIT_WORDS("restore", "--source", merged->commit, "--", ":(glob)**/.gitattributes"),
        .allows_exit_1 = true};
    bool done = folder_make(git->directory, error) && git_call(git, &restore_call, NULL, error);
    for (size_t i = 1; done && i < merged->parents.len; i++)
        done = merge_next(&merge, merged->parents.items[i], error);
    TextList known = text_list_concat(git->arena, merged->parents, (TextList){0});
    LIST_EACH (tip, merged->replayed) {
        done = done && replay(&merge, *tip,
                              text_list_concat(git->arena, replaced_under(git, sorted, *tip), known), error);
        *LIST_PUSH(git->arena, &known) = *tip;
    }
    tree_remove(folder, NULL);
    return done;
}

bool merge_sources(const Git *mirror, const CommitAuthor *author, MergeSourceList sources, Merged *merged,
                   GError **error)
{
    SortedSources sorted;
    if (!sort_sources(mirror, sources, &sorted, error))
        return false;
    *merged = (Merged){.parents = sorted.mergeable, .replayed = sorted.to_replay};
    TextList replaced = sorted.replaced;
    if (!merged->parents.len)
        return fail(error, ERROR_FAILED, "git found no commit to merge");
    merged->commit = merged->parents.items[0];
    if ((merged->parents.len > 1 || merged->replayed.len) &&
        !merge_all((MergeContext){*mirror, author, merged}, &sorted, error))
        return false;
    replaced = text_list_concat(mirror->arena, replaced, merged->replayed);
    return (sources.len == 1 || mirror_add_ref(mirror, merged->commit, error)) &&
           (!replaced.len || find_missing(mirror, merged->commit, replaced, &merged->replaces, error));
}

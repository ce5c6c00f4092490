/*
 * The commits of the merge queue. They are made without a checkout, and signed before they are gated, because
 * the target gets the very commit that passed.
 */
#include <inttypes.h>

#include "base/files.h"
#include "base/text_list.h"
#include "git/merge.h"
#include "git/mirror.h"
#include "lead/ops/backlog/pass.h"
#include "lead/ops/code/squash.h"

#define TRAILER_KEY "Squadbus-Item"
/* A landing is looked for in the next pass at the latest, so its commit is among the newest. */
#define SEARCHED_COMMITS "--max-count=2000"

bool stack_open_git(const Pass *pass, Git *git, GError **error)
{
    Arena *arena = pass->lead->arena;
    const char *path = arena_printf(arena, "%s/backlogs/%" PRId64 ".git", pass->lead->home, pass->backlog.id);
    const char *objects = git_common_path(&pass->project.git, "objects", error);
    if (!objects || !tree_remove(path, error) ||
        !mirror_open(path, pass->base, pass->project.code.shallow, git, arena, error))
        return false;
    git_set_variable(git, "GIT_OBJECT_DIRECTORY", objects);
    /* Without a ref, each merge would check the objects of the whole history. */
    return GIT(git, error, "update-ref", "refs/heads/base", pass->base) != NULL;
}

/*
 * Ids begin at 1 in every backlog, so the creation time is added to tell apart items of different backlogs.
 */
static const char *trailer_value(const BacklogItem *item, Arena *arena)
{
    return arena_printf(arena, "%" PRId64 "-%" PRIx64, item->id, (uint64_t)item->created_at);
}

static CommitAuthor user_as_author(const Pass *pass)
{
    return (CommitAuthor){.name = pass->project.code.author, .email = pass->project.code.email};
}

/*
 * If `onto` no longer contains `start`, as after an amend, only the commits of `other` since `start` are
 * merged.
 */
static bool merge_onto(const Pass *pass, const Git *git, const char *onto, const char *other,
                       const char *start, Merged *merged, GError **error)
{
    MergeSource sources[] = {{.commit = other}, {.commit = onto, .is_pinned = true}};
    if (start && !git_contains(git, onto, start))
        *LIST_PUSH(git->arena, &sources[1].replaces) = start;
    CommitAuthor author = user_as_author(pass);
    return merge_sources(git, &author, (MergeSourceList){sources, 2, 2}, merged, error);
}

/*
 * If signing fails, squadbus's own branch takes an unsigned commit, but a branch named with --into does not.
 */
static bool may_be_unsigned(const Pass *pass)
{
    return !pass->options->into;
}

static const char *item_footer(const BacklogItem *item, Arena *arena)
{
    const char *trailer = arena_printf(arena, TRAILER_KEY ": %s", trailer_value(item, arena));
    return item->spec.issue.set ? arena_printf(arena, "Closes %s#%" PRId64 ".\n\n%s", item->spec.project,
                                               item->spec.issue.value, trailer)
                                : trailer;
}

bool stack_item(const Pass *pass, const Git *git, const BacklogItem *item, const char *onto,
                const char **commit, TextList *conflicted, GError **error)
{
    Merged merged;
    *commit = NULL;
    if (!merge_onto(pass, git, onto, item->work.result, item->work.start, &merged, error))
        return false;
    *conflicted = merged.conflicted;
    if (conflicted->len)
        return true;
    Squash squash = {merged.commit, onto, .goal = item->spec.title, .footer = item_footer(item, git->arena),
                     .may_be_unsigned = may_be_unsigned(pass)};
    const char *squashed = squash_commit(&pass->project, &squash, error);
    *commit = squashed == onto ? NULL : squashed;
    return squashed != NULL;
}

/*
 * Maps each trailer's value to the oldest of these commits that has it, and "" to a commit that has none.
 * Merges are left out. Returns NULL on failure.
 */
static GHashTable *read_trailers(const Pass *pass, const char *tip, TextList excluded, GError **error)
{
    Arena *arena = pass->lead->arena;
    TextList records;
    GitCall call = {GIT_WORDS("log", "-z", "--no-show-signature", "--no-merges", SEARCHED_COMMITS,
                              "--format=%H%x00%B", "--ignore-missing", tip, "--stdin", "--"),
                    .input = git_input(excluded, "^", arena)};
    if (!git_call_records(&pass->project.git, &call, &records, error))
        return NULL;
    GHashTable *commits = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i + 1 < records.len; i += 2) {
        /*
         * Git's own trailer parser stops at a scissors line (-- >8 --), which an agent's message may contain.
         */
        const char *line = g_strrstr(records.items[i + 1], "\n" TRAILER_KEY ": ");
        const char *value = line ? line + strlen("\n" TRAILER_KEY ": ") : "";
        g_hash_table_insert(commits, arena_copy(arena, value, strcspn(value, "\n")),
                            (void *)records.items[i]);
    }
    return commits;
}

/* Whether the user has their own copy of each item, as after they merged the target and then rebased. */
static bool user_has_copied_all(const Pass *pass)
{
    const char *followed = pass->backlog.queue.followed, *user_commits[] = {pass->user_tip, followed};
    g_autoptr(GHashTable) items =
        read_trailers(pass, pass->tip, (TextList){user_commits, followed ? 2 : 1, 2}, NULL);
    g_autoptr(GHashTable) copies = read_trailers(pass, pass->user_tip, ONE_TEXT(pass->tip), NULL);
    if (!items || !copies)
        return false;
    g_autoptr(GList) values = g_hash_table_get_keys(items);
    for (const GList *value = values; value; value = value->next)
        if (!*(const char *)value->data || !g_hash_table_contains(copies, value->data))
            return false;
    return true;
}

static bool list_all_items(const Pass *pass, BacklogItemList *items, GError **error)
{
    return lead_collect(pass->lead, OP_LIST_ITEMS, &(ListItems){pass->repository, .brief = true}, items,
                        error);
}

/* Lists the target's commits of the items that the user's branch had, and has no longer. The oldest is first.
 */
static bool find_dropped_commits(const Pass *pass, TextList *dropped, GError **error)
{
    const Git *git = &pass->project.git;
    const MergeQueue *queue = &pass->backlog.queue;
    if (!queue->followed || git_contains(git, pass->user_tip, queue->followed) ||
        !git_contains(git, pass->tip, queue->followed))
        return true;
    const char *kept[] = {pass->user_tip, queue->left_behind};
    g_autoptr(GHashTable) removed =
        read_trailers(pass, queue->followed, (TextList){kept, kept[1] ? 2 : 1, 2}, error);
    g_autoptr(GHashTable) copies = removed ? read_trailers(pass, pass->user_tip, (TextList){0}, error) : NULL;
    BacklogItemList items = {0};
    TextList commits;
    GitCall call = {.words = GIT_WORDS("rev-list", "--reverse", "--topo-order", queue->followed, "--not",
                                       pass->user_tip)};
    if (!copies || !list_all_items(pass, &items, error) || !git_call_lines(git, &call, &commits, error))
        return false;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (item, items) {
        const char *value = trailer_value(item, pass->lead->arena);
        if (g_hash_table_contains(removed, value) && !g_hash_table_contains(copies, value))
            g_hash_table_add(wanted, g_hash_table_lookup(removed, value));
    }
    LIST_EACH (commit, commits)
        if (g_hash_table_contains(wanted, *commit))
            *LIST_PUSH(pass->lead->arena, dropped) = *commit;
    return true;
}

bool stack_user_has_dropped_items(const Pass *pass)
{
    TextList dropped = {0};
    return !find_dropped_commits(pass, &dropped, NULL) || dropped.len;
}

/*
 * Puts the dropped items on top of the user's branch. Commits that follow each other are merged at once, so
 * that they do not conflict with a commit into which the user has squashed them.
 */
static bool restore_dropped_items(const Pass *pass, const Git *git, Merged *merged, GError **error)
{
    TextList dropped = {0}, parents = {0};
    *merged = (Merged){.commit = pass->user_tip};
    if (!find_dropped_commits(pass, &dropped, error))
        return false;
    GitCall call = {GIT_WORDS("log", "--no-walk=unsorted", "--format=%P"), .more = dropped};
    if (dropped.len && !git_call_lines(git, &call, &parents, error))
        return false;
    for (size_t first = 0, end = 1; first < parents.len && !merged->conflicted.len; first = end++) {
        while (end < parents.len && g_str_equal(parents.items[end], dropped.items[end - 1]))
            end++;
        if (!merge_onto(pass, git, merged->commit, dropped.items[end - 1], parents.items[first], merged,
                        error))
            return false;
    }
    return true;
}

bool stack_user_branch(const Pass *pass, const Git *git, const char **commit, TextList *conflicted,
                       GError **error)
{
    const char *followed = pass->backlog.queue.followed, *tips[] = {pass->tip, pass->user_tip};
    Merged restored;
    *commit = NULL;
    if (!restore_dropped_items(pass, git, &restored, error))
        return false;
    Merged merged = {.commit = restored.commit, .conflicted = restored.conflicted};
    if (!merged.conflicted.len && !user_has_copied_all(pass) &&
        !merge_onto(pass, git, restored.commit, pass->tip, followed, &merged, error))
        return false;
    *conflicted = merged.conflicted;
    if (conflicted->len)
        return true;
    CommitAuthor author = user_as_author(pass);
    TextList parents = {tips, 2, 2};
    const char *message = arena_printf(git->arena, "Merge %s into %s", pass->follows, pass->target);
    const char *unsigned_commit = merged.parents.len > 1
                                      ? history_commit(git, &author, merged.commit, parents, message, error)
                                      : merged.commit;
    return unsigned_commit &&
           (*commit = sign_as_user(&pass->project, unsigned_commit, parents, may_be_unsigned(pass), error));
}

static bool record_landed_commits(Pass *pass, BacklogItemList items, GError **error)
{
    g_autoptr(GHashTable) commits = read_trailers(pass, pass->base, (TextList){0}, error);
    if (!commits)
        return false;
    LIST_EACH (item, items) {
        ItemUpdate update = {.state = BACKLOG_LANDED,
                             .commit = g_hash_table_lookup(commits, trailer_value(item, pass->lead->arena))};
        if (update.commit && g_strcmp0(update.commit, item->commit) != 0 &&
            !pass_update_item(pass, item, update, error))
            return false;
    }
    return true;
}

bool stack_find_landed(Pass *pass, GError **error)
{
    return record_landed_commits(pass, pass->items, error);
}

bool stack_find_rewritten(Pass *pass, GError **error)
{
    BacklogItemList all = {0};
    return list_all_items(pass, &all, error) && record_landed_commits(pass, all, error);
}

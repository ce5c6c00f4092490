/* The commits of the merge queue. They are made without a checkout. */
#include <inttypes.h>

#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "git/merge.h"
#include "git/mirror.h"
#include "lead/ops/backlog/pass.h"
#include "lead/ops/code/squash.h"

#define TRAILER_KEY "Squadbus-Item"
/* A landing is looked for in the next pass at the latest, so its commit is among the newest. */
#define SEARCHED_COMMITS "--max-count=2000"

enum {
    MESSAGE_BYTES = 4000,
};

bool stack_open_git(const Pass *pass, Git *git, GError **error)
{
    Arena *arena = pass->lead->arena;
    const char *path = arena_printf(arena, "%s/backlogs/%" PRId64 ".git", pass->lead->home, pass->backlog.id);
    const char *objects =
        GIT(&pass->project.git, error, "rev-parse", "--path-format=absolute", "--git-path", "objects");
    if (!objects || !tree_remove(path, error) ||
        !mirror_open(path, pass->base, pass->project.code.shallow, git, arena, error))
        return false;
    git_set_variable(git, "GIT_OBJECT_DIRECTORY", objects);
    /* Without a ref, each merge would check the objects of the whole history. */
    return GIT(git, error, "update-ref", "refs/heads/base", pass->base) != NULL;
}

/* Ids begin at 1 in every backlog, so the time tells the item from those of other clones and brokers. */
static const char *trailer_value(const BacklogItem *item, Arena *arena)
{
    return arena_printf(arena, "%" PRId64 "-%" PRIx64, item->id, (uint64_t)item->created_at);
}

static CommitAuthor user_as_author(const Pass *pass)
{
    return (CommitAuthor){.name = pass->project.code.author, .email = pass->project.code.email};
}

/* If `onto` has lost `start`, as after an amend, only the commits of `other` since `start` are taken. */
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
 * Commits are signed before they are gated, because the target gets the very commit that passed. As with
 * squad/TEAM, only the user's own branch must wait for a key that is locked.
 */
static bool sign(const Pass *pass, const char **commit, TextList known, GError **error)
{
    const Git *user_git = &pass->project.git;
    bool is_required = pass->options->into != NULL;
    if (!*commit || !git_signs_commits(user_git))
        return *commit != NULL;
    const char *copy = history_sign(user_git, *commit, known, is_required ? error : NULL);
    *commit = copy ? copy : *commit;
    return copy || !is_required;
}

/* The subject is the item's title, and the body has the messages of the team's own commits. */
static const char *describe_item(const Pass *pass, const BacklogItem *item)
{
    Arena *arena = pass->lead->arena;
    ChangeSummary summary =
        change_summarise(&pass->project, NULL, item->work.result, ONE_TEXT(item->work.start));
    GString *message = g_string_new(arena_take(arena, text_for_line(item->spec.title)));
    LIST_EACH (text, summary.messages)
        if (message->len < MESSAGE_BYTES)
            g_string_append_printf(message, "\n\n%s",
                                   g_strchomp(arena_take(arena, text_clip(*text, MESSAGE_BYTES))));
    if (item->spec.issue.set)
        g_string_append_printf(message, "\n\nCloses %s#%" PRId64 ".", item->spec.project,
                               item->spec.issue.value);
    return arena_take(arena, g_string_free(message, FALSE));
}

bool stack_item(const Pass *pass, const Git *git, const BacklogItem *item, const char *onto,
                const char **commit, TextList *conflicted, GError **error)
{
    Arena *arena = git->arena;
    Merged merged;
    *commit = NULL;
    if (!merge_onto(pass, git, onto, item->work.result, item->work.start, &merged, error))
        return false;
    *conflicted = merged.conflicted;
    if (conflicted->len || GIT(git, NULL, "diff-tree", "--quiet", onto, merged.commit))
        return true;
    CommitAuthor author = user_as_author(pass);
    author.trailer = arena_printf(arena, TRAILER_KEY ": %s", trailer_value(item, arena));
    *commit = history_commit(git, &author, merged.commit, ONE_TEXT(onto), describe_item(pass, item), error);
    return sign(pass, commit, ONE_TEXT(onto), error);
}

bool stack_user_branch(const Pass *pass, const Git *git, const char **commit, TextList *conflicted,
                       GError **error)
{
    const char *followed = pass->backlog.queue.followed, *tips[] = {pass->tip, pass->user_tip};
    Merged merged;
    *commit = NULL;
    if (!merge_onto(pass, git, pass->user_tip, pass->tip, followed, &merged, error))
        return false;
    *conflicted = merged.conflicted;
    if (conflicted->len)
        return true;
    CommitAuthor author = user_as_author(pass);
    const char *message = arena_printf(git->arena, "Merge %s into %s", pass->follows, pass->target);
    *commit = merged.parents.len > 1
                  ? history_commit(git, &author, merged.commit, (TextList){tips, 2, 2}, message, error)
                  : merged.commit;
    return sign(pass, commit, (TextList){tips, 2, 2}, error);
}

bool stack_find_landed(Pass *pass, GError **error)
{
    Arena *arena = pass->lead->arena;
    TextList records;
    if (!git_list_records(&pass->project.git,
                          GIT_WORDS("log", "-z", "--no-show-signature", SEARCHED_COMMITS, "--format=%H%x00%B",
                                    pass->base, "--"),
                          &records, error))
        return false;
    g_autoptr(GHashTable) commits = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i + 1 < records.len; i += 2) {
        /* Git's own reader of trailers stops at a line of scissors, which an agent's message may have. */
        const char *line = g_strrstr(records.items[i + 1], "\n" TRAILER_KEY ": ");
        const char *value = line ? line + strlen("\n" TRAILER_KEY ": ") : "";
        g_hash_table_insert(commits, arena_copy(arena, value, strcspn(value, "\n")),
                            (void *)records.items[i]);
    }
    LIST_EACH (item, pass->items) {
        ItemUpdate update = {.state = BACKLOG_LANDED,
                             .commit = g_hash_table_lookup(commits, trailer_value(item, arena))};
        if (update.commit && item->state != BACKLOG_LANDED && !pass_update_item(pass, item, update, error))
            return false;
    }
    return true;
}

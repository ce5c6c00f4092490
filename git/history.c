#include "git/history.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "git/mirror.h"

bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error)
{
    GitOutput output;
    if (!git_call(git, &(GitCall){GIT_WORDS("merge-base", "--independent"), .more = commits}, &output, error))
        return false;
    g_autoptr(GHashTable) independent = g_hash_table_new(g_str_hash, g_str_equal);
    TextList lines = git_lines(output.text, git->arena);
    LIST_EACH (line, lines)
        g_hash_table_add(independent, (void *)*line);
    *tips = (TextList){0};
    LIST_EACH (commit, commits)
        if (g_hash_table_remove(independent, *commit))
            *LIST_PUSH(git->arena, tips) = *commit;
    return true;
}

static const char *with_trailer(const Signature *by, const char *message, Arena *arena)
{
    char *text = g_strchomp(arena_text(arena, message));
    return by->trailer && !g_str_has_suffix(text, by->trailer)
               ? arena_printf(arena, "%s\n\n%s\n", text, by->trailer)
               : arena_printf(arena, "%s\n", text);
}

/* `date` is NULL for now. */
static Git signed_by(const Git *mirror, const char *name, const char *email, const char *date)
{
    Git git = *mirror;
    for (const char *const *role = GIT_WORDS("AUTHOR", "COMMITTER"); *role; role++) {
        git_set_variable(&git, arena_printf(git.arena, "GIT_%s_NAME", *role), name);
        git_set_variable(&git, arena_printf(git.arena, "GIT_%s_EMAIL", *role), email);
        git_set_variable(&git, arena_printf(git.arena, "GIT_%s_DATE", *role), date ? date : "");
    }
    return git;
}

static const char *commit(const Git *git, const char *tree, TextList parents, const char *message,
                          GError **error)
{
    GitCall call = {GIT_WORDS("commit-tree", arena_printf(git->arena, "%s^{tree}", tree)), .input = message};
    LIST_EACH (parent, parents) {
        *LIST_PUSH(git->arena, &call.more) = "-p";
        *LIST_PUSH(git->arena, &call.more) = *parent;
    }
    GitOutput made;
    return git_call(git, &call, &made, error) ? made.text : NULL;
}

static bool merge_next(const Git *mirror, const Signature *by, const char *next, Merged *merged,
                       GError **error)
{
    Arena *arena = mirror->arena;
    const char *both[] = {merged->commit, next};
    TextList parents = {both, 2, 2};
    GitCall merging = {GIT_WORDS("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"),
                       .more = parents, .may_say_no = true};
    GitOutput output;
    const char *date =
        GIT(mirror, error, "log", "-1", "--no-walk=sorted", "--format=@%ct +0000", both[0], both[1]);
    const char *subject = date ? GIT(mirror, error, "log", "-1", "--format=%s", next) : NULL;
    if (!subject || !git_call(mirror, &merging, &output, error))
        return false;
    TextList records = git_records(&output, arena);
    if (!records.len)
        return fail(error, ERROR_FAILED, "git merge-tree gave no tree; squadbus needs git 2.38 or later");
    for (size_t i = 1; i < records.len && *records.items[i]; i++)
        *LIST_PUSH(arena, &merged->conflicted) = records.items[i];
    if (output.said_no && records.len == 1)
        *LIST_PUSH(arena, &merged->conflicted) = ".";
    Git git = signed_by(mirror, by->name, by->email, date);
    const char *message = with_trailer(by, arena_printf(arena, "Merge \"%s\"", subject), arena);
    return (merged->commit = commit(&git, records.items[0], parents, message, error)) != NULL;
}

/* Git reads how a file is to be merged only from .gitattributes that are checked out. */
static bool merge_all(const Git *mirror, const Signature *by, Merged *merged, GError **error)
{
    Git git = *mirror;
    const char *folder = arena_take(git.arena, g_dir_make_tmp("squadbus-merge-XXXXXX", error));
    if (!folder)
        return false;
    git.directory = arena_printf(git.arena, "%s/files", folder);
    git_set_variable(&git, "GIT_WORK_TREE", git.directory);
    git_set_variable(&git, "GIT_INDEX_FILE", arena_printf(git.arena, "%s/index", folder));
    GitCall restoring = {GIT_WORDS("restore", "--source", merged->commit, "--", ":(glob)**/.gitattributes"),
                         .may_say_no = true};
    bool done = folder_make(git.directory, error) && git_call(&git, &restoring, NULL, error);
    for (size_t i = 1; done && i < merged->parents.len; i++)
        done = merge_next(&git, by, merged->parents.items[i], merged, error);
    tree_remove(folder, NULL);
    return done;
}

bool history_merge(const Git *mirror, const Signature *by, TextList commits, Merged *merged, GError **error)
{
    *merged = (Merged){0};
    if (!history_tips(mirror, commits, &merged->parents, error))
        return false;
    if (!merged->parents.len)
        return fail(error, ERROR_FAILED, "git found no commit to merge");
    merged->commit = merged->parents.items[0];
    return (merged->parents.len == 1 || merge_all(mirror, by, merged, error)) &&
           mirror_keep(mirror, merged->commit, error);
}

const char *history_commit(const Git *git, const Signature *by, const char *tree, TextList parents,
                           const char *message, GError **error)
{
    Git signing = signed_by(git, by->name, by->email, NULL);
    return commit(&signing, tree, parents, with_trailer(by, message, git->arena), error);
}

const char *history_squash(const Git *mirror, const Signature *by, const char *tip, TextList parents,
                           const char *message, GError **error)
{
    const char *made = history_commit(mirror, by, tip, parents, message, error);
    return made && mirror_keep(mirror, made, error) ? made : NULL;
}

/* `line` is a commit and its parents. `copies` has the new name of each commit that was copied. */
static bool copy_signed(const Git *mirror, const Signature *by, const char *line, GHashTable *copies,
                        GError **error)
{
    Arena *arena = mirror->arena;
    TextList names = git_lines(g_strdelimit(arena_text(arena, line), " ", '\n'), arena), parents = {0}, facts;
    bool has_moved = false;
    for (size_t i = 1; i < names.len; i++) {
        const char *copy = g_hash_table_lookup(copies, names.items[i]);
        has_moved |= copy != NULL;
        *LIST_PUSH(arena, &parents) = copy ? copy : names.items[i];
    }
    const char *own = names.items[0];
    if (!git_list(mirror, GIT_WORDS("log", "-1", "--date=raw", "--format=%an%x00%ae%x00@%ad%x00%B%x00", own),
                  &facts, error))
        return false;
    const char *message = with_trailer(by, facts.items[3], arena);
    if (!has_moved && g_str_equal(message, facts.items[3]))
        return true;
    Git git = signed_by(mirror, facts.items[0], facts.items[1], facts.items[2]);
    const char *copy = commit(&git, own, parents, message, error);
    g_hash_table_insert(copies, (void *)own, (void *)copy);
    return copy != NULL;
}

const char *history_sign(const Git *mirror, const Signature *by, const char *start, const char *tip,
                         GError **error)
{
    if (!by->trailer)
        return tip;
    const char *listing =
        GIT(mirror, error, "rev-list", "--reverse", "--topo-order", "--parents", tip, "--not", start);
    if (!listing)
        return NULL;
    g_autoptr(GHashTable) copies = g_hash_table_new(g_str_hash, g_str_equal);
    TextList lines = git_lines(listing, mirror->arena);
    LIST_EACH (line, lines)
        if (!copy_signed(mirror, by, *line, copies, error))
            return NULL;
    const char *copy = g_hash_table_lookup(copies, tip);
    return !copy ? tip : mirror_keep(mirror, copy, error) ? copy : NULL;
}

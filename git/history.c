#include "git/history.h"

#include "git/mirror.h"

bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error)
{
    if (commits.len == 1) {
        *tips = commits;
        return true;
    }
    g_autoptr(GHashTable) independent =
        git_call_set(git, &(GitCall){GIT_WORDS("merge-base", "--independent"), .more = commits}, error);
    if (!independent)
        return false;
    *tips = (TextList){0};
    LIST_EACH (commit, commits)
        if (g_hash_table_remove(independent, *commit))
            *LIST_PUSH(git->arena, tips) = *commit;
    return true;
}

static const char *with_trailer(const CommitAuthor *author, const char *message, Arena *arena)
{
    char *text = g_strchomp(arena_text(arena, message));
    return author->trailer && !g_str_has_suffix(text, author->trailer)
               ? arena_printf(arena, "%s\n\n%s\n", text, author->trailer)
               : arena_printf(arena, "%s\n", text);
}

static void set_person(Git *git, const char *role, const char *name, const char *email, const char *date)
{
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_NAME", role), name);
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_EMAIL", role), email);
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_DATE", role), date ? date : "");
}

static const char *commit_tree(const Git *git, const char *tree, TextList parents, const char *message,
                               bool signs, GError **error)
{
    GitCall call = {
        GIT_WORDS("commit-tree", arena_printf(git->arena, "%s^{tree}", tree), signs ? "--gpg-sign" : NULL),
        .input = message};
    LIST_EACH (parent, parents) {
        *LIST_PUSH(git->arena, &call.more) = "-p";
        *LIST_PUSH(git->arena, &call.more) = *parent;
    }
    GitOutput created;
    return git_call(git, &call, &created, error) ? created.text : NULL;
}

const char *history_commit(const Git *git, const CommitAuthor *author, const char *tree, TextList parents,
                           const char *message, GError **error)
{
    Git as_author = *git;
    set_person(&as_author, "AUTHOR", author->name, author->email, author->date);
    set_person(&as_author, "COMMITTER", author->name, author->email, author->date);
    return commit_tree(&as_author, tree, parents, with_trailer(author, message, git->arena), false, error);
}

const char *history_squash(const Git *mirror, const CommitAuthor *author, const char *tip, TextList parents,
                           const char *message, GError **error)
{
    const char *created = history_commit(mirror, author, tip, parents, message, error);
    return created && mirror_add_ref(mirror, created, error) ? created : NULL;
}

bool history_read(const Git *git, const char *name, CommitAuthor *author, const char **message,
                  GError **error)
{
    TextList fields;
    if (!git_list_records(git,
                          GIT_WORDS("log", "-1", "--no-show-signature", "--date=raw",
                                    "--format=%an%x00%ae%x00@%ad%x00%B%x00", name),
                          &fields, error))
        return false;
    *author = (CommitAuthor){fields.items[0], fields.items[1], .date = fields.items[2]};
    *message = fields.items[3];
    return true;
}

typedef struct {
    const Git *git;
    const char *trailer;
    bool signs;
    GHashTable *copies; /* the new name of each commit that was copied */
} Rewrite;

/* `line` is a commit and its parents. */
static bool rewrite_commit(const Rewrite *rewrite, const char *line, GError **error)
{
    Git git = *rewrite->git;
    TextList names = git_lines(g_strdelimit(arena_text(git.arena, line), " ", '\n'), git.arena),
             parents = {0};
    bool has_new_parent = false;
    for (size_t i = 1; i < names.len; i++) {
        const char *copy = g_hash_table_lookup(rewrite->copies, names.items[i]);
        has_new_parent |= copy != NULL;
        *LIST_PUSH(git.arena, &parents) = copy ? copy : names.items[i];
    }
    CommitAuthor author;
    const char *original = names.items[0], *old_message;
    if (!history_read(&git, original, &author, &old_message, error))
        return false;
    author.trailer = rewrite->trailer;
    const char *message = with_trailer(&author, old_message, git.arena);
    if (!has_new_parent && !rewrite->signs && g_str_equal(message, old_message))
        return true;
    set_person(&git, "AUTHOR", author.name, author.email, author.date);
    /* A forge checks a signature against the committer, so the user stays the committer of a signed copy. */
    if (!rewrite->signs)
        set_person(&git, "COMMITTER", author.name, author.email, author.date);
    const char *copy = commit_tree(&git, original, parents, message, rewrite->signs, error);
    g_hash_table_insert(rewrite->copies, (void *)original, (void *)copy);
    return copy != NULL;
}

static const char *rewrite_all(Rewrite rewrite, const char *tip, TextList excluded, GError **error)
{
    TextList lines;
    GitCall call = {
        GIT_WORDS("rev-list", "--ignore-missing", "--reverse", "--topo-order", "--parents", tip, "--stdin"),
        .input = git_input(excluded, "^", rewrite.git->arena)};
    if (!git_call_lines(rewrite.git, &call, &lines, error))
        return NULL;
    g_autoptr(GHashTable) copies = rewrite.copies = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (line, lines)
        if (!rewrite_commit(&rewrite, *line, error))
            return NULL;
    const char *copy = g_hash_table_lookup(copies, tip);
    return copy ? copy : tip;
}

const char *history_add_trailer(const Git *mirror, const CommitAuthor *author, const char *start,
                                const char *tip, GError **error)
{
    const char *copy = author->trailer ? rewrite_all((Rewrite){mirror, .trailer = author->trailer}, tip,
                                                     ONE_TEXT(start), error)
                                       : tip;
    return copy == tip || (copy && mirror_add_ref(mirror, copy, error)) ? copy : NULL;
}

const char *history_sign(const Git *user_repository, const char *tip, TextList excluded, GError **error)
{
    return rewrite_all((Rewrite){user_repository, .signs = true}, tip, excluded, error);
}

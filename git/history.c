#include "git/history.h"

#include "git/mirror.h"

bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error)
{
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

static const char *with_trailer(const CommitAuthor *by, const char *message, Arena *arena)
{
    char *text = g_strchomp(arena_text(arena, message));
    return by->trailer && !g_str_has_suffix(text, by->trailer)
               ? arena_printf(arena, "%s\n\n%s\n", text, by->trailer)
               : arena_printf(arena, "%s\n", text);
}

static void set_person(Git *git, const char *role, const char *name, const char *email, const char *date)
{
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_NAME", role), name);
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_EMAIL", role), email);
    git_set_variable(git, arena_printf(git->arena, "GIT_%s_DATE", role), date ? date : "");
}

static const char *commit(const Git *git, const char *tree, TextList parents, const char *message, bool signs,
                          GError **error)
{
    GitCall call = {
        GIT_WORDS("commit-tree", arena_printf(git->arena, "%s^{tree}", tree), signs ? "--gpg-sign" : NULL),
        .input = message};
    LIST_EACH (parent, parents) {
        *LIST_PUSH(git->arena, &call.more) = "-p";
        *LIST_PUSH(git->arena, &call.more) = *parent;
    }
    GitOutput made;
    return git_call(git, &call, &made, error) ? made.text : NULL;
}

const char *history_commit(const Git *git, const CommitAuthor *by, const char *tree, TextList parents,
                           const char *message, GError **error)
{
    Git own = *git;
    set_person(&own, "AUTHOR", by->name, by->email, by->date);
    set_person(&own, "COMMITTER", by->name, by->email, by->date);
    return commit(&own, tree, parents, with_trailer(by, message, git->arena), false, error);
}

const char *history_squash(const Git *mirror, const CommitAuthor *by, const char *tip, TextList parents,
                           const char *message, GError **error)
{
    const char *made = history_commit(mirror, by, tip, parents, message, error);
    return made && mirror_add_ref(mirror, made, error) ? made : NULL;
}

bool history_read(const Git *git, const char *name, CommitAuthor *by, const char **message, GError **error)
{
    TextList facts;
    if (!git_list(git,
                  GIT_WORDS("log", "-1", "--no-show-signature", "--date=raw",
                            "--format=%an%x00%ae%x00@%ad%x00%B%x00", name),
                  &facts, error))
        return false;
    *by = (CommitAuthor){facts.items[0], facts.items[1], .date = facts.items[2]};
    *message = facts.items[3];
    return true;
}

typedef struct {
    const Git *git;
    const char *trailer;
    bool signs;
    GHashTable *copies; /* the new name of each commit that was copied */
} Rewrite;

/* `line` is a commit and its parents. */
static bool rewrite_one(const Rewrite *rewrite, const char *line, GError **error)
{
    Git git = *rewrite->git;
    TextList names = git_lines(g_strdelimit(arena_text(git.arena, line), " ", '\n'), git.arena),
             parents = {0};
    bool has_moved = false;
    for (size_t i = 1; i < names.len; i++) {
        const char *copy = g_hash_table_lookup(rewrite->copies, names.items[i]);
        has_moved |= copy != NULL;
        *LIST_PUSH(git.arena, &parents) = copy ? copy : names.items[i];
    }
    CommitAuthor by;
    const char *own = names.items[0], *written;
    if (!history_read(&git, own, &by, &written, error))
        return false;
    by.trailer = rewrite->trailer;
    const char *message = with_trailer(&by, written, git.arena);
    if (!has_moved && !rewrite->signs && g_str_equal(message, written))
        return true;
    set_person(&git, "AUTHOR", by.name, by.email, by.date);
    /* A forge checks a signature against the committer, so the user stays the committer of a signed copy. */
    if (!rewrite->signs)
        set_person(&git, "COMMITTER", by.name, by.email, by.date);
    const char *copy = commit(&git, own, parents, message, rewrite->signs, error);
    g_hash_table_insert(rewrite->copies, (void *)own, (void *)copy);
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
        if (!rewrite_one(&rewrite, *line, error))
            return NULL;
    const char *copy = g_hash_table_lookup(copies, tip);
    return copy ? copy : tip;
}

const char *history_add_trailer(const Git *mirror, const CommitAuthor *by, const char *start, const char *tip,
                                GError **error)
{
    const char *copy =
        by->trailer ? rewrite_all((Rewrite){mirror, .trailer = by->trailer}, tip, ONE_TEXT(start), error)
                    : tip;
    return copy == tip || (copy && mirror_add_ref(mirror, copy, error)) ? copy : NULL;
}

const char *history_sign(const Git *user, const char *tip, TextList excluded, GError **error)
{
    return rewrite_all((Rewrite){user, .signs = true}, tip, excluded, error);
}

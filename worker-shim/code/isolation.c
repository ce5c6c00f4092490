#include "worker-shim/code/isolation.h"

#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "client/builtin.h"
#include "client/repository.h"
#include "git/git.h"

/* Matches the path `root`, but neither a longer name that contains it nor the folders in `kept`. */
static GRegex *compile_root_pattern(const char *root, PairList kept)
{
    g_autoptr(GString) pattern = g_string_new("(?<![\\w.-])");
    LIST_EACH (folder, kept) {
        g_autofree char *escaped = g_regex_escape_string(folder->name, -1);
        g_string_append_printf(pattern, "(?!%s(?![\\w.-]))", escaped);
    }
    g_autofree char *escaped = g_regex_escape_string(root, -1);
    g_string_append_printf(pattern, "%s(?![\\w.-])", escaped);
    return g_regex_new(pattern->str, G_REGEX_RAW, 0, NULL);
}

char **isolation_redirect(char **environment, const char *root, const char *checkout, PairList kept)
{
    g_autoptr(GRegex) pattern = compile_root_pattern(root, kept);
    for (char **entry = environment; *entry; entry++) {
        if (!g_regex_match(pattern, *entry, 0, NULL))
            continue;
        g_autofree char *old = *entry,
                        *redirected = g_regex_replace_literal(pattern, old, -1, 0, checkout, 0, NULL);
        /* PATH also keeps its old entries, because the agent's own program may lie in the user's checkout. */
        *entry = g_str_has_prefix(old, "PATH=") ? g_strconcat(redirected, ":", old + strlen("PATH="), NULL)
                                                : g_steal_pointer(&redirected);
    }
    return environment;
}

/* A summary shows only the start of a cause, so the advice comes first. */
static bool check_no_path_to(const CheckJob *job, const char *root, const char *advice, Arena *arena,
                             GError **error)
{
    const Confinement *confinement = job->confinement;
    const char *script = builtin_text("git/find-own-checkout.sh", arena, error);
    Program program = {GIT_WORDS("/bin/sh", "-c", script, "sh", root,
                                 confinement->shown_at ? confinement->shown_at : confinement->checkout),
                       .directory = "/", .input = git_input(job->gates, "", arena)};
    GitOutput found;
    if (!script || !git_call_through(&program, &(GitCall){0}, &found, arena, error))
        return false;
    return !found.size ||
           fail(error, ERROR_FAILED, "the gates might test your own checkout; %s. The way to %s is %s",
                advice, root, git_lines(found.text, arena).items[0]);
}

bool isolation_check(const CheckJob *job, const Codebase *code, Arena *arena, GError **error)
{
    const Confinement *confinement = job->confinement;
    if (!job->gates.len || confinement->sandbox == SANDBOX_CONTAINER || !folder_has(code->root, ".git"))
        return true;
    const char *main_worktree = repository_main_worktree(code->root, arena);
    const char *advice = confinement->sandbox == SANDBOX_NONE
                             ? "leave out --sandbox none, or use an environment that does not refer to it"
                             : "the sandbox cannot hide a checkout that contains a home, so use an "
                               "environment that does not refer to it";
    return (confinement->shown_at || check_no_path_to(job, code->root, advice, arena, error)) &&
           (g_str_equal(main_worktree, code->root) ||
            check_no_path_to(job, main_worktree,
                             "run lead in the main worktree, or use an environment made for this one", arena,
                             error));
}

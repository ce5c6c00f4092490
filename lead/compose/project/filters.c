#include "lead/compose/project/filters.h"

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"

/* From the base, and from the clone's own list. */
static const char *read_attributes(const Project *project)
{
    const Git *git = &project->git;
    const char *tracked = GIT(git, NULL, "grep", "--no-color", "--no-line-number", "--no-column", "-h", "-a",
                              "-F", "filter=", project->code.base, "--", ":(glob)**/.gitattributes");
    const char *path = GIT(git, NULL, "rev-parse", "--path-format=absolute", "--git-path", "info/attributes");
    g_autofree char *own = NULL;
    if (path)
        g_file_get_contents(path, &own, NULL, NULL);
    const char *all = arena_printf(git->arena, "%s\n%s", tracked ? tracked : "", own ? own : "");
    return arena_take(git->arena, g_utf8_make_valid(all, -1));
}

static const char *setting(const Git *git, const char *filter, const char *key)
{
    return GIT(git, NULL, "config", "--get", arena_printf(git->arena, "filter.%s.%s", filter, key));
}

/* Such as nbstripout. One that this clone does not define may be anything, a locked git-crypt too. */
static bool only_cleans(const Git *git, const char *filter)
{
    const char *smudge = setting(git, filter, "smudge");
    return !setting(git, filter, "process") &&
           (smudge ? g_str_equal(smudge, "cat") : setting(git, filter, "clean") != NULL);
}

bool filters_check(const Project *project, GError **error)
{
    g_autoptr(GRegex) use = g_regex_new("^[ \\t]*+[^#\\n].*[ \\t]filter=(\\S+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GMatchInfo) found = NULL;
    for (g_regex_match(use, read_attributes(project), 0, &found); g_match_info_matches(found);
         g_match_info_next(found, NULL)) {
        char *filter = arena_take(project->git.arena, g_match_info_fetch(found, 1));
        bool is_lfs = g_str_equal(filter, "lfs");
        if (!g_hash_table_add(seen, filter) ||
            (is_lfs ? program_is_installed("git-lfs") : only_cleans(&project->git, filter)))
            continue;
        if (is_lfs)
            return fail(error, ERROR_NOT_FOUND,
                        "the repository uses Git LFS, and git-lfs is not on the PATH; apt install git-lfs");
        g_autofree char *shown = text_for_line(filter);
        return fail(error, ERROR_NOT_FOUND,
                    "worktrees do not support the git filter '%.80s', which the repository's attributes turn "
                    "on: agents would read its files as git stores them, and commit theirs unfiltered",
                    shown);
    }
    return true;
}

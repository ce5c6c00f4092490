#include "lead/compose/project/project.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/agents.h"
#include "lead/core/describe.h"

#define RAW_DIFF_OF_LINK ":120000"

enum {
    MIRROR_NAME_CHARS = 24,
    MAX_NAMED_SUBMODULES = 5,
};

const char *project_commit(const Project *project, const char *name)
{
    return GIT(&project->git, NULL, "rev-parse", "--verify", "--quiet", "--end-of-options",
               arena_printf(project->git.arena, "%s^{commit}", name));
}

/* A file system reuses a freed inode, so the time of birth is part of the identity. */
const char *project_identity(const Git *git)
{
    const char *common = git_common_path(git, "", NULL);
    struct statx status;
    if (!common || statx(AT_FDCWD, common, 0, STATX_INO | STATX_BTIME, &status) != 0)
        return NULL;
    return arena_printf(git->arena, "%" PRIu64 "-%" PRId64 ".%" PRIu32, (uint64_t)status.stx_ino,
                        (int64_t)status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

static bool find_root(const char *directory, Project *project, Arena *arena, GError **error)
{
    if (!program_is_installed("git"))
        return fail(error, ERROR_NOT_FOUND, "worktrees need git, which is not on the PATH; apt install git");
    Git here = git_in(directory, arena);
    g_autoptr(GError) cause = NULL;
    const char *root = GIT(&here, &cause, "rev-parse", "--show-toplevel");
    if (!root && strstr(cause->message, "not a git repository"))
        return fail(error, ERROR_NOT_FOUND,
                    "%s is not in a git repository, and worktrees need one; run `git init` and commit",
                    directory);
    if (!root)
        return fail(error, ERROR_NOT_FOUND, "%s", cause->message);
    const char *prefix = GIT(&here, error, "rev-parse", "--show-prefix");
    *project =
        (Project){git_in(root, arena), {.root = root, .prefix = text_is_empty(prefix) ? NULL : prefix}};
    return prefix != NULL;
}

static bool find_base(Project *project, const char *base, GError **error)
{
    Codebase *code = &project->code;
    code->base = project_commit(project, base ? base : "HEAD");
    if (!code->base && base)
        return fail(error, ERROR_INVALID, "--base: '%.80s' is not a commit of the repository %s", base,
                    code->root);
    if (!code->base)
        return fail(error, ERROR_NOT_FOUND,
                    "the repository %s has no commit yet, and worktrees start from one; commit first",
                    code->root);
    const char *ref = GIT(&project->git, NULL, "rev-parse", "--symbolic-full-name", "--verify", "--quiet",
                          "--end-of-options", base ? base : "HEAD");
    if (ref && g_str_has_prefix(ref, "refs/heads/") && g_utf8_validate(ref, -1, NULL))
        code->branch = ref + strlen("refs/heads/");
    return true;
}

/*
 * A mirror is as shallow as the repository was when the mirror was made, so a deepened repository gets a new
 * one.
 */
static bool name_mirror(Project *project, GError **error)
{
    Arena *arena = project->git.arena;
    const char *common = git_common_path(&project->git, "", error);
    if (!common)
        return false;
    g_autofree char *shallow = NULL;
    if (g_file_get_contents(arena_printf(arena, "%s/shallow", common), &shallow, NULL, NULL))
        project->code.shallow = git_lines(shallow, arena);
    const char *identity = arena_printf(arena, "%s\n%s\n%zu\n%s", g_get_host_name(), common,
                                        strlen(project->code.base), shallow ? shallow : "");
    char *name = arena_take(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1));
    name[MIRROR_NAME_CHARS] = '\0';
    project->code.repository = name;
    return true;
}

static void find_author(Project *project)
{
    Arena *arena = project->git.arena;
    const char *ident = GIT(&project->git, NULL, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT");
    g_autofree char *valid = g_utf8_make_valid(ident ? ident : "squadbus <squadbus@localhost>", -1);
    g_auto(GStrv) parts = g_strsplit_set(valid, "<>", 3);
    project->code.author = arena_text(arena, g_strchomp(parts[0]));
    project->code.email = arena_text(arena, parts[1]);
}

bool project_examine(const char *directory, const char *base, Project *project, Arena *arena, GError **error)
{
    if (!find_root(directory, project, arena, error) || !find_base(project, base, error) ||
        !name_mirror(project, error))
        return false;
    if (GIT(&project->git, NULL, "config", "--get-regexp",
            "^(remote\\..*\\.promisor|extensions\\.partialclone)$"))
        return fail(
            error, ERROR_NOT_FOUND,
            "%s is a partial clone, which lacks objects that worktrees need; clone it without --filter",
            project->code.root);
    find_author(project);
    project->code.identity = project_identity(&project->git);
    project->code.snapshot = arena_take(arena, g_uuid_string_random());
    return true;
}

bool project_check_portable(const Project *project, GError **error)
{
    const char *prefix = project->code.prefix;
    if (prefix &&
        GIT(&project->git, NULL, "check-ignore", "--quiet", arena_printf(project->git.arena, "./%s", prefix)))
        return fail(
            error, ERROR_NOT_FOUND,
            "the repository %s ignores %s, so no work there could be committed; run `git init` there, or "
            "work from another folder",
            project->code.root, prefix);
    return true;
}

static void find_missing_submodules(const Git *git, const char *commit, const char *prefix, TextList *paths)
{
    SubmoduleList submodules;
    git_submodules(git, commit, &submodules, NULL);
    LIST_EACH (submodule, submodules) {
        Git inner;
        const char *path = arena_printf(git->arena, "%s%s", prefix, submodule->path);
        if (git_enter_submodule(git, submodule, &inner))
            find_missing_submodules(&inner, submodule->commit, arena_printf(git->arena, "%s/", path), paths);
        else
            *LIST_PUSH(git->arena, paths) = arena_take(git->arena, g_utf8_make_valid(path, -1));
    }
}

const char *project_describe_gaps(const Project *project)
{
    Arena *arena = project->git.arena;
    TextList paths = {0};
    find_missing_submodules(&project->git, project->code.base, "", &paths);
    if (!paths.len)
        return NULL;
    return arena_printf(arena,
                        "The team gets an empty folder for each submodule whose commit your clone lacks: %s. "
                        "If it needs them, first run `git submodule update --init --recursive`.",
                        arena_take(arena, texts_describe(paths, ", ", MAX_NAMED_SUBMODULES)));
}

size_t project_count_uncommitted(const Project *project)
{
    TextList entries = {0};
    git_list_records(&project->git,
                     GIT_WORDS("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"),
                     &entries, NULL);
    return entries.len;
}

static bool add_differing_files(const Codebase *code, const char *const *names, bool only_links,
                                RepositoryFileList *files, Arena *arena, GError **error)
{
    Git git = git_in(code->root, arena);
    GitCall call = {GIT_WORDS("--literal-pathspecs", "diff", "--raw", "-z", "--no-abbrev", "--no-renames",
                              "--diff-filter=a", code->base, "--"),
                    .more = repository_paths_down_to(code->prefix, names, arena)};
    GitOutput output;
    if (!git_call(&git, &call, &output, error))
        return false;
    /* A record such as `:OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB M` comes before each path. */
    TextList records = git_records(&output, arena);
    for (size_t i = 0; i + 1 < records.len; i += 2) {
        g_auto(GStrv) fields = g_strsplit(records.items[i], " ", -1);
        if (g_strv_length(fields) > 2 && (!only_links || g_str_equal(fields[0], RAW_DIFF_OF_LINK)))
            *LIST_PUSH(arena, files) = (RepositoryFile){
                .path = records.items[i + 1], .digest = arena_printf(arena, "%s%s", fields[2], fields[0])};
    }
    return true;
}

/* Folders are compared too, because git lists nothing below a settings folder that is a link. */
bool project_base_settings(const Codebase *code, RepositoryFileList *files, Arena *arena, GError **error)
{
    *files = (RepositoryFileList){0};
    return add_differing_files(code, agents_combined()->project_settings.items, false, files, arena, error) &&
           add_differing_files(code, agents_combined()->project_folders.items, true, files, arena, error);
}

bool project_require_trust(const Codebase *code, const Trust *trust, Arena *arena, GError **error)
{
    RepositoryFileList files;
    return project_base_settings(code, &files, arena, error) &&
           trust_require_for_base(trust, code->base, files, error);
}

/* Reads the attributes of the base, and the clone's own attributes file. */
static const char *read_attributes(const Project *project)
{
    const Git *git = &project->git;
    const char *tracked = GIT(git, NULL, "grep", "--no-color", "--no-line-number", "--no-column", "-h", "-a",
                              "-F", "filter=", project->code.base, "--", ":(glob)**/.gitattributes");
    const char *path = git_common_path(git, "info/attributes", NULL);
    g_autofree char *untracked = NULL;
    if (path)
        g_file_get_contents(path, &untracked, NULL, NULL);
    const char *all = arena_printf(git->arena, "%s\n%s", tracked ? tracked : "", untracked ? untracked : "");
    return arena_take(git->arena, g_utf8_make_valid(all, -1));
}

static const char *filter_setting(const Git *git, const char *filter, const char *key)
{
    return GIT(git, NULL, "config", "--get", arena_printf(git->arena, "filter.%s.%s", filter, key));
}

/*
 * A filter such as nbstripout only cleans. A filter that this clone does not define may be anything, even a
 * locked git-crypt.
 */
static bool only_cleans(const Git *git, const char *filter)
{
    const char *smudge = filter_setting(git, filter, "smudge");
    return !filter_setting(git, filter, "process") &&
           (smudge ? g_str_equal(smudge, "cat") : filter_setting(git, filter, "clean") != NULL);
}

bool filters_check(const Project *project, GError **error)
{
    g_autoptr(GRegex) filter_pattern =
        g_regex_new("^[ \\t]*+[^#\\n].*[ \\t]filter=(\\S+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GMatchInfo) found = NULL;
    for (g_regex_match(filter_pattern, read_attributes(project), 0, &found); g_match_info_matches(found);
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

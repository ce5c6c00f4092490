#include "worker-shim/code/first_checkout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "client/call.h"
#include "git/mirror.h"
#include "worker-shim/code/extras.h"
#include "worker-shim/code/worktree_record.h"

/* common.sh uses the same name, and gives each submodule a copy of the file. */
#define SETTINGS_FILE "squadbus.config"
#define AHEAD_SUFFIX ".ahead"
/* A checkout has this suffix while it is being made or removed. */
#define DRAFT_SUFFIX ".draft"

enum {
    MAX_AHEAD = 4,
};

/* Writes `a.b.c` in the syntax of git's settings files, as `[a "b"]` and `c`. */
static void append_setting(GString *text, const Pair *setting)
{
    g_auto(GStrv) parts = g_strsplit(setting->name, ".", 3);
    g_autoptr(GString) value = g_string_new(setting->value);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    if (parts[2])
        g_string_append_printf(text, "[%s \"%s\"]\n\t%s = \"%s\"\n", parts[0], parts[1], parts[2],
                               value->str);
    else
        g_string_append_printf(text, "[%s]\n\t%s = \"%s\"\n", parts[0], parts[1], value->str);
}

static bool write_git_config(const WorktreeTerms *terms, const Git *git, GError **error)
{
    const Codebase *code = terms->code;
    Git user = git_in(code->root, git->arena);
    const Pair settings[] = {
        {"user.name", code->author},
        {"user.email", code->email},
        /* The sandbox hides signing keys, and would kill a gc that git leaves running in the background. */
        {"commit.gpgSign", "false"},
        {"gc.auto", "0"},
        /* If the user's settings turned this on, git would overlook the agent's changes. */
        {"core.ignoreStat", "false"},
        {"filter.lfs.process", "git-lfs filter-process"},
        {"filter.lfs.clean", "git-lfs clean -- %f"},
        {"filter.lfs.smudge", "git-lfs smudge -- %f"},
        {"filter.lfs.required", terms->holds_work ? "true" : "false"},
        /* An LFS file that the user has not fetched stays a pointer, as it is in their own checkout. */
        {"lfs.skipDownloadErrors", "true"},
        {"core.autocrlf", terms->is_local ? GIT(&user, NULL, "config", "core.autocrlf") : NULL},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (settings[i].value)
            append_setting(text, &settings[i]);
    return file_save(path_join(git->arena, git->directory, ".git/" SETTINGS_FILE), text->str, error) &&
           GIT(git, error, "config", "include.path", SETTINGS_FILE);
}

/*
 * LFS is off here: outside the sandbox, git-lfs would make hard links to the mirror's files, and the agent
 * could write to the mirror through them.
 */
static bool check_out_base(const Git *git, const WorktreeTerms *terms, GError **error)
{
    return GIT(git, error, "-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c",
               "filter.lfs.clean=", "-c", "filter.lfs.required=false", "-c", "checkout.workers=0", "checkout",
               "--quiet", "--no-recurse-submodules", "-B", terms->branch, terms->code->base) != NULL;
}

static bool check_out(const MirrorSync *sync, const WorktreeTerms *terms, const Extras *extras,
                      const char *path, GError **error)
{
    Git plain = git_in(path, sync->arena), git = sync_with_base(sync, &plain);
    return mirror_clone(&sync->mirror, path, terms->code->base, error) &&
           write_git_config(terms, &git, error) && extras_make_refs(&git, extras, terms->branch, error) &&
           check_out_base(&git, terms, error);
}

/* A member can be declared again with other settings, so the name covers all that its checkout depends on. */
static const char *ahead_name(const MirrorSync *sync, const WorktreeTerms *terms, const char *path)
{
    const char *facts = arena_printf(sync->arena, "%s\n%s\n%s\n%d", path, sync->mirror.directory,
                                     terms->branch, terms->holds_work);
    return arena_take(sync->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1));
}

/* The checkout of this name that some member has made beside the worktree at `path`, or NULL. */
static const char *find_ahead(const char *path, const char *name, Arena *arena)
{
    TextList folders = folder_paths(arena, path_parent(arena, path));
    LIST_EACH (folder, folders)
        if (g_str_has_suffix(*folder, AHEAD_SUFFIX) && folder_has(*folder, name))
            return path_join(arena, *folder, name);
    return NULL;
}

bool first_checkout_make(const MirrorSync *sync, const WorktreeTerms *terms, bool *is_complete,
                         GError **error)
{
    const char *path = terms->confinement->checkout;
    Extras extras;
    if (!sync_borrow_base(sync, &extras, error) || !tree_remove(path, error))
        return false;
    *is_complete = terms->code->snapshot && !extras.submodules.len && !extras.lfs.len;
    /* Nothing is made ahead on a joined host, where an agent may be able to write beside the worktrees. */
    const char *ready = terms->is_local ? find_ahead(path, ahead_name(sync, terms, path), sync->arena) : NULL;
    if (!ready || rename(ready, path) != 0)
        return check_out(sync, terms, &extras, path, error);
    /* Git would read every file again that is not older than the index. Nobody has changed one since. */
    utimensat(AT_FDCWD, path_join(sync->arena, path, ".git/index"), NULL, 0);
    return true;
}

/* An isolated member has another mirror, and a member that names hosts may start on another machine. */
static bool will_start_here(const Member *member)
{
    const MemberSpec *spec = &member->spec;
    return spec->worktree && !spec->isolated && !spec->hosts.len && !spec->manual && !member->incarnation &&
           member->lifecycle == LIFE_COLD && member->scheduling.awaits_task;
}

static bool make_ahead(const MirrorSync *sync, WorktreeTerms terms, const Member *member, GError **error)
{
    Arena *arena = sync->arena;
    const char *own = terms.confinement->checkout;
    Placement owner = worktree_owner(strrchr(own, '/') + 1);
    const char *path = path_join(arena, path_parent(arena, own),
                                 worktree_name(owner.team, member->id, owner.created_at, true, arena));
    terms.branch = path_join(arena, path_parent(arena, terms.branch), member->spec.name);
    terms.holds_work = worktree_holds_work(&member->spec);
    const char *name = ahead_name(sync, &terms, path);
    if (find_ahead(path, arena_printf(arena, "%s" DRAFT_SUFFIX, name), arena) ||
        find_ahead(path, name, arena) || access(path, F_OK) == 0)
        return true;
    const char *ready = arena_printf(arena, "%s" AHEAD_SUFFIX "/%s", own, name),
               *draft = arena_printf(arena, "%s" DRAFT_SUFFIX, ready);
    Extras extras;
    if (sync_borrow_base(sync, &extras, error) && check_out(sync, &terms, &extras, draft, error) &&
        (rename(draft, ready) == 0 || fail_errno(error, ERROR_FAILED, "cannot rename %s", draft)))
        return true;
    /* The draft may have filled the disk that the working member needs. */
    tree_remove(draft, NULL);
    return false;
}

bool first_checkouts_make_ahead(const MirrorSync *sync, const WorktreeTerms *terms, GError **error)
{
    MemberPage page;
    int count = 0;
    if (!call_list_members(sync->client, &(ListMembers){0}, &page, sync->arena, error))
        return false;
    LIST_EACH (member, page.members)
        if (will_start_here(member) && count++ < MAX_AHEAD && !make_ahead(sync, *terms, member, error))
            return false;
    return true;
}

void first_checkouts_discard(const char *worktree, Arena *arena)
{
    const char *folder = arena_printf(arena, "%s" AHEAD_SUFFIX, worktree);
    TextList paths = folder_paths(arena, folder);
    /* After the renaming, no member can take a checkout that is half removed. */
    LIST_EACH (path, paths)
        if (rename(*path, arena_printf(arena, "%s" DRAFT_SUFFIX, *path)) != 0 && errno != ENOENT)
            return;
    tree_remove(folder, NULL);
}

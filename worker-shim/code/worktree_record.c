#include "worker-shim/code/worktree_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "schemas/codec/json_file.h"

#define RECORD_SUFFIX ".json"
#define LOCK_SUFFIX ".lock"

char *member_folder_name(const Placement *placement)
{
    return g_strdup_printf("%" PRId64 "-%" PRId64 "-%" PRIx64, placement->team, placement->member,
                           (uint64_t)placement->created_at);
}

const char *worktree_name(int64_t team, int64_t member, int64_t created_at, bool is_local, Arena *arena)
{
    g_autofree char *owner =
        member_folder_name(&(Placement){.team = team, .member = member, .created_at = created_at});
    return arena_printf(arena, "%s-%s", is_local ? "local" : "joined", owner);
}

Placement worktree_owner(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "-", -1);
    if (g_strv_length(parts) != 4)
        return (Placement){0};
    return (Placement){.team = g_ascii_strtoll(parts[1], NULL, 10),
                       .member = g_ascii_strtoll(parts[2], NULL, 10),
                       .created_at = g_ascii_strtoll(parts[3], NULL, 16)};
}

TextList worktrees_marked(const char *folder, const char *mark, Arena *arena)
{
    g_autofree char *pattern = g_strdup_printf("^(local|joined)-\\d+-\\d+-[0-9a-f]+\\Q%s\\E\\d+$", mark);
    TextList names = folder_names(arena, folder), paths = {0};
    LIST_EACH (name, names)
        if (strstr(*name, mark) && g_regex_match_simple(pattern, *name, G_REGEX_RAW, 0))
            *LIST_PUSH(arena, &paths) = arena_printf(arena, "%s/%s", folder, *name);
    if (paths.len)
        qsort(paths.items, paths.len, sizeof *paths.items, text_compare);
    return paths;
}

const char *worktree_path(const char *name, const HostPolicy *policy, Arena *arena)
{
    const char *folder = policy && !policy->shared
                             ? policy->workdir
                             : arena_printf(arena, "%s/" HOME_WORK, arena_take(arena, home_path()));
    folder_make(folder, NULL);
    /* The path is resolved, because the sandbox grants a folder in squadbus's home only by its real name. */
    const char *real = path_resolve(arena, folder);
    return arena_printf(arena, "%s/%s", real ? real : folder, name);
}

static char *record_file_path(const char *name, const char *suffix)
{
    g_autofree char *home = home_path();
    return g_strconcat(home, "/" HOME_WORKTREES "/", name, suffix, NULL);
}

bool worktree_is_recorded(const char *name)
{
    g_autofree char *path = record_file_path(name, RECORD_SUFFIX);
    return access(path, F_OK) == 0;
}

TextList worktrees_recorded(int64_t local_team, Arena *arena)
{
    const char *prefix = local_team ? arena_printf(arena, "local-%" PRId64 "-", local_team) : "joined-";
    TextList files = folder_names(arena, arena_take(arena, record_file_path("", ""))), names = {0};
    LIST_EACH (file, files)
        if (g_str_has_prefix(*file, prefix) && g_str_has_suffix(*file, RECORD_SUFFIX))
            *LIST_PUSH(arena, &names) = arena_copy(arena, *file, strlen(*file) - strlen(RECORD_SUFFIX));
    return names;
}

int worktree_lock(const char *name, GError **error)
{
    g_autofree char *folder = record_file_path("", ""), *path = record_file_path(name, LOCK_SUFFIX);
    return folder_make(folder, error) ? file_lock_waiting(path, error) : -1;
}

bool worktree_load(const char *name, Worktree *worktree, Arena *arena, GError **error)
{
    g_autofree char *path = record_file_path(name, RECORD_SUFFIX);
    return json_file_load(&WORKTREE_TYPE, path, worktree, arena, error);
}

bool worktree_store(const char *name, const Worktree *worktree, GError **error)
{
    g_autofree char *path = record_file_path(name, RECORD_SUFFIX);
    return json_file_save(&WORKTREE_TYPE, path, worktree, error);
}

void worktree_forget(const char *name)
{
    g_autofree char *path = record_file_path(name, RECORD_SUFFIX),
                    *lock = record_file_path(name, LOCK_SUFFIX);
    unlink(path);
    unlink(lock);
}

char *member_workspace_path(const HostPolicy *policy, const Placement *placement)
{
    g_autofree char *name = member_folder_name(placement);
    return g_build_filename(policy->workdir, name, NULL);
}

#include "worker-shim/code/extras.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "git/lfs.h"
#include "git/mirror.h"

#define REF_FORMAT "--format=%(objectname) %(refname) %(symref)"

const char *extras_lfs_store(const Git *mirror)
{
    return arena_printf(mirror->arena, "%s/lfs/objects", mirror->directory);
}

static bool copy_objects(const Git *mirror, const Git *from, TextList tips, TextList known, bool with_history,
                         GError **error)
{
    g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
    if (pack < 0 || !pack_write(mirror, from, tips, known, with_history, pack, error))
        return false;
    return lseek(pack, 0, SEEK_END) == 0 ||
           (lseek(pack, 0, SEEK_SET) == 0 && pack_take(mirror, pack, false, error));
}

static bool import_lfs(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error)
{
    const char *store = lfs_store(user, error), *own = extras_lfs_store(mirror);
    TextList hashes = {0};
    if (!store || access(store, F_OK) != 0)
        return store != NULL;
    if (!lfs_list(user, commit, (TextList){0}, &hashes, error) ||
        !lfs_copy(store, ".", own, hashes, mirror->arena, error))
        return false;
    LIST_EACH (hash, hashes)
        if (folder_has(own, lfs_path(*hash, mirror->arena)))
            *LIST_PUSH(mirror->arena, &extras->lfs) = *hash;
    return true;
}

/* A submodule comes without its history, which may be far larger than the project's, or cut short. */
bool extras_import(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error)
{
    SubmoduleList submodules;
    if (!import_lfs(mirror, user, commit, extras, error) || !git_submodules(user, commit, &submodules, error))
        return false;
    LIST_EACH (submodule, submodules) {
        Git inner;
        if (!git_enter_submodule(user, submodule, &inner))
            continue;
        *LIST_PUSH(mirror->arena, &extras->submodules) = submodule->commit;
        if ((!git_has_commit(mirror, submodule->commit) &&
             !copy_objects(mirror, &inner, ONE_TEXT(submodule->commit), (TextList){0}, false, error)) ||
            !extras_import(mirror, &inner, submodule->commit, extras, error))
            return false;
    }
    return true;
}

TextList extras_objects(const char *first, TextList refs, Arena *arena)
{
    TextList objects = {0};
    if (first)
        *LIST_PUSH(arena, &objects) = first;
    LIST_EACH (ref, refs)
        *LIST_PUSH(arena, &objects) = arena_copy(arena, *ref, strcspn(*ref, " "));
    return objects;
}

bool extras_import_refs(const Git *mirror, const Git *user, const char *base, const Extras *earlier,
                        Extras *extras, GError **error)
{
    Arena *arena = mirror->arena;
    const char *listing =
        GIT(user, error, "for-each-ref", REF_FORMAT, "refs/heads", "refs/tags", "refs/remotes");
    if (!listing)
        return false;
    TextList lines = git_lines(listing, arena);
    LIST_EACH (line, lines)
        if (g_utf8_validate(*line, -1, NULL))
            *LIST_PUSH(arena, &extras->refs) = *line;
    return copy_objects(mirror, user, extras_objects(NULL, extras->refs, arena),
                        extras_objects(base, earlier->refs, arena), true, error);
}

static bool is_in_the_way(const char *name, const char *own)
{
    size_t size = MIN(strlen(name), strlen(own));
    return strncmp(name, own, size) == 0 && strchr("/", name[size]) && strchr("/", own[size]);
}

bool extras_make_refs(const Git *worktree, const Extras *extras, const char *branch, GError **error)
{
    const char *own = arena_printf(worktree->arena, "refs/heads/%s", branch);
    /* Thousands of tags would each be a file. A reftable has no packed-refs, and needs none. */
    bool packs = !folder_has(worktree->directory, ".git/reftable");
    g_autoptr(GString) lines = g_string_new(NULL);
    LIST_EACH (ref, extras->refs) {
        g_auto(GStrv) parts = g_strsplit(*ref, " ", 3);
        if (g_strv_length(parts) < 3 || is_in_the_way(parts[1], own))
            continue;
        if (*parts[2] && !GIT(worktree, error, "symbolic-ref", "--", parts[1], parts[2]))
            return false;
        if (!*parts[2])
            g_string_append_printf(lines, packs ? "%s %s\n" : "create %s %s\n", parts[!packs], parts[packs]);
    }
    return packs ? file_save(arena_printf(worktree->arena, "%s/.git/packed-refs", worktree->directory),
                             lines->str, error)
                 : git_call(worktree, &(GitCall){GIT_WORDS("update-ref", "--stdin"), .input = lines->str},
                            NULL, error);
}

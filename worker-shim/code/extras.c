#include "worker-shim/code/extras.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "git/lfs.h"
#include "git/mirror.h"
#include "schemas/codec/json.h"

#define REF_FORMAT "--format=%(objectname) %(refname) %(symref)"

enum {
    SIZE_LINE_BYTES = 20,
};

const char *extras_lfs_store(const Git *mirror)
{
    return arena_printf(mirror->arena, "%s/lfs/objects", mirror->directory);
}

static bool copy_without_history(const Git *mirror, const Git *from, const char *commit, GError **error)
{
    g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
    if (pack < 0 || !pack_write(mirror, from, ONE_TEXT(commit), (TextList){0}, false, pack, error))
        return false;
    return lseek(pack, 0, SEEK_END) == 0 ||
           (lseek(pack, 0, SEEK_SET) == 0 && pack_import(mirror, pack, false, error));
}

static bool import_lfs(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error)
{
    const char *store = lfs_store(user, error), *mirror_store = extras_lfs_store(mirror);
    TextList hashes = {0};
    if (!store || access(store, F_OK) != 0)
        return store != NULL;
    if (!lfs_list(user, commit, (TextList){0}, &hashes, error) ||
        !lfs_copy(store, ".", mirror_store, hashes, mirror->arena, error))
        return false;
    LIST_EACH (hash, hashes)
        if (folder_has(mirror_store, lfs_path(*hash, mirror->arena)))
            *LIST_PUSH(mirror->arena, &extras->lfs) = *hash;
    return true;
}

/* A submodule is copied without its history, which may be far larger than the project's, or shallow. */
bool extras_import(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error)
{
    SubmoduleList submodules;
    if (!import_lfs(mirror, user, commit, extras, error) || !git_submodules(user, commit, &submodules, error))
        return false;
    LIST_EACH (submodule, submodules) {
        Git submodule_git;
        if (!git_enter_submodule(user, submodule, &submodule_git))
            continue;
        *LIST_PUSH(mirror->arena, &extras->submodules) = submodule->commit;
        if ((!git_has_commit(mirror, submodule->commit) &&
             !copy_without_history(mirror, &submodule_git, submodule->commit, error)) ||
            !extras_import(mirror, &submodule_git, submodule->commit, extras, error))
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

bool extras_list_refs(const Git *user, bool with_saved_work, Extras *extras, GError **error)
{
    GitCall call = {.words =
                        GIT_WORDS("for-each-ref", REF_FORMAT, "refs/heads", "refs/tags", "refs/remotes")};
    TextList lines;
    if (!git_call_lines(user, &call, &lines, error))
        return false;
    LIST_EACH (line, lines)
        if (g_utf8_validate(*line, -1, NULL) &&
            (with_saved_work || !strstr(*line, " refs/heads/squad-saved")))
            *LIST_PUSH(user->arena, &extras->refs) = *line;
    return true;
}

/* Two refs collide if their names are equal, or one is a folder of the other. strchr also finds the NUL. */
static bool ref_names_collide(const char *name, const char *other)
{
    size_t size = MIN(strlen(name), strlen(other));
    return strncmp(name, other, size) == 0 && strchr("/", name[size]) && strchr("/", other[size]);
}

bool extras_make_refs(const Git *worktree, const Extras *extras, const char *branch, GError **error)
{
    const char *branch_ref = arena_printf(worktree->arena, "refs/heads/%s", branch);
    /*
     * packed-refs avoids a file for each of thousands of tags. A reftable has no packed-refs, and needs none.
     */
    bool uses_packed_refs = !folder_has(worktree->directory, ".git/reftable");
    g_autoptr(GString) lines = g_string_new(NULL);
    LIST_EACH (ref, extras->refs) {
        g_auto(GStrv) parts = g_strsplit(*ref, " ", 3);
        if (g_strv_length(parts) < 3 || ref_names_collide(parts[1], branch_ref))
            continue;
        if (*parts[2] && !GIT(worktree, error, "symbolic-ref", "--", parts[1], parts[2]))
            return false;
        if (!*parts[2])
            g_string_append_printf(lines, uses_packed_refs ? "%s %s\n" : "create %s %s\n",
                                   parts[!uses_packed_refs], parts[uses_packed_refs]);
    }
    return uses_packed_refs
               ? file_save(arena_printf(worktree->arena, "%s/.git/packed-refs", worktree->directory),
                           lines->str, error)
               : git_call(worktree, &(GitCall){GIT_WORDS("update-ref", "--stdin"), .input = lines->str}, NULL,
                          error);
}

static TextList unique_texts_except(TextList texts, TextList others, Arena *arena)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    TextList rest = {0};
    LIST_EACH (other, others)
        g_hash_table_add(seen, (void *)*other);
    LIST_EACH (text, texts)
        if (g_hash_table_add(seen, (void *)*text))
            *LIST_PUSH(arena, &rest) = *text;
    return rest;
}

/* Returns false with errno set on failure. */
static bool append_file(int archive, int file)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
           dprintf(archive, "%*jd\n", SIZE_LINE_BYTES - 1, (intmax_t)status.st_size) > 0 &&
           copy_all(archive, file, status.st_size);
}

static bool append_pack(const Git *mirror, int archive, TextList tips, TextList known, bool with_history,
                        GError **error)
{
    g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
    return pack >= 0 && (!tips.len || pack_write(mirror, mirror, tips, known, with_history, pack, error)) &&
           (append_file(archive, pack) ||
            fail_errno(error, ERROR_FAILED, "cannot write in %s", mirror->directory));
}

bool extras_write(const Git *mirror, const char *path, const Extras *extras, const char *base,
                  const Extras *earlier, GError **error)
{
    Arena *arena = mirror->arena;
    Extras sent = {extras->refs, unique_texts_except(extras->submodules, earlier->submodules, arena),
                   unique_texts_except(extras->lfs, earlier->lfs, arena)};
    g_autofree char *list = json_print_record(&EXTRAS_TYPE, &sent);
    g_auto(Descriptor) archive = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = archive >= 0 && dprintf(archive, "%s\n", list) > 0;
    LIST_EACH (hash, sent.lfs) {
        g_auto(Descriptor) file = file_open_below(extras_lfs_store(mirror), lfs_path(*hash, arena));
        written = written && append_file(archive, file);
    }
    if (!written)
        return fail_errno(error, ERROR_FAILED, "cannot write %s", path);
    return append_pack(mirror, archive, sent.submodules, (TextList){0}, false, error) &&
           append_pack(mirror, archive, extras_objects(NULL, sent.refs, arena),
                       extras_objects(base, earlier->refs, arena), true, error);
}

/* The size of the entry that follows, or -1. */
static off_t read_size(int archive)
{
    char line[SIZE_LINE_BYTES + 1] = "";
    return read(archive, line, SIZE_LINE_BYTES) == SIZE_LINE_BYTES ? g_ascii_strtoll(line, NULL, 10) : -1;
}

bool extras_read(const Git *mirror, const char *path, bool is_untrusted, Extras *extras, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    const char *text = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = text ? memchr(text, '\n', g_mapped_file_get_length(file)) : NULL;
    g_auto(Descriptor) archive = open(path, O_RDONLY | O_CLOEXEC);
    if (!file || !json_parse_record(&EXTRAS_TYPE, text ? text : "", end ? (size_t)(end - text) : 0, extras,
                                    mirror->arena, error))
        return false;
    lseek(archive, end - text + 1, SEEK_SET);
    LIST_EACH (hash, extras->lfs)
        if (!lfs_add(extras_lfs_store(mirror), *hash, archive, read_size(archive), mirror->arena, error))
            return false;
    for (off_t size; !is_untrusted && (size = read_size(archive)) >= 0;) {
        g_auto(Descriptor) pack = mirror_scratch_file(mirror, error);
        if (pack < 0 ||
            (!copy_all(pack, archive, size) && !fail_errno(error, ERROR_FAILED, "cannot unpack %s", path)) ||
            (size && (lseek(pack, 0, SEEK_SET) != 0 || !pack_import(mirror, pack, false, error))))
            return false;
    }
    return true;
}

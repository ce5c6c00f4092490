#include "git/lfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

#define POINTER_PATTERN "^version https://(?:git-lfs|hawser)\\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})$"

enum {
    CHUNK_BYTES = 1 << 20,
};

const char *lfs_store(const Git *git, GError **error)
{
    const char *common = git_common_path(git, "", error);
    const char *storage = common ? GIT(git, NULL, "config", "--type=path", "lfs.storage") : NULL;
    g_autofree char *folder = common ? g_canonicalize_filename(storage ? storage : "lfs", common) : NULL;
    return folder ? arena_printf(git->arena, "%s/objects", folder) : NULL;
}

bool lfs_list(const Git *git, const char *commit, TextList known, TextList *hashes, GError **error)
{
    Arena *arena = git->arena;
    GitOutput names, contents;
    /* The LFS specification limits a pointer file to 1024 bytes. */
    GitCall list_call = {GIT_WORDS("rev-list", "--objects", "--no-object-names", "--filter-provided-objects",
                                   "--filter=combine:blob:limit=1024+object:type=blob", "--ignore-missing",
                                   "--stdin", known.len ? NULL : "--no-walk"),
                         .input = arena_printf(arena, "%s\n%s", commit, git_input(known, "^", arena))};
    if (!git_call(git, &list_call, &names, error) ||
        !git_call(git, &(GitCall){GIT_WORDS("cat-file", "--batch", "--buffer"), .input = names.text},
                  &contents, error))
        return false;
    g_autoptr(GRegex) pointer = g_regex_new(POINTER_PATTERN, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    for (g_regex_match_full(pointer, contents.text, (gssize)contents.size, 0, 0, &found, NULL);
         g_match_info_matches(found); g_match_info_next(found, NULL))
        *LIST_PUSH(arena, hashes) = arena_take(arena, g_match_info_fetch(found, 1));
    return true;
}

const char *lfs_path(const char *hash, Arena *arena)
{
    return arena_printf(arena, "%.2s/%.2s/%s", hash, hash + 2, hash);
}

/* Returns false with errno set on failure. */
static bool copy_and_hash(int to, int from, off_t size, GChecksum *hash)
{
    g_autofree guchar *chunk = g_malloc(CHUNK_BYTES);
    for (ssize_t count; size > 0; size -= count) {
        count = read(from, chunk, (size_t)MIN(size, CHUNK_BYTES));
        if (count <= 0 || !write_all(to, chunk, (size_t)count))
            return false;
        g_checksum_update(hash, chunk, count);
    }
    return fsync(to) == 0;
}

bool lfs_add(const char *store, const char *hash, int fd, off_t size, Arena *arena, GError **error)
{
    if (!git_is_object_name(hash))
        return fail(error, ERROR_INVALID, "'%.80s' is not the hash of a Git LFS file", hash);
    const char *path = arena_printf(arena, "%s/%s", store, lfs_path(hash, arena));
    char *temp_path = arena_printf(arena, "%s.XXXXXX", path);
    g_mkdir_with_parents(arena_take(arena, g_path_get_dirname(path)), 0777);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_auto(Descriptor) copy = g_mkstemp_full(temp_path, O_WRONLY | O_CLOEXEC, 0666);
    bool added = ((copy >= 0 && copy_and_hash(copy, fd, size, sum)) ||
                  fail_errno(error, ERROR_FAILED, "cannot write %s", path)) &&
                 (g_str_equal(g_checksum_get_string(sum), hash) ||
                  fail(error, ERROR_FAILED, "the Git LFS file %s is damaged", hash)) &&
                 (rename(temp_path, path) == 0 || fail_errno(error, ERROR_FAILED, "cannot write %s", path));
    unlink(temp_path);
    return added;
}

bool lfs_copy(const char *from, const char *subfolder, const char *to, TextList hashes, Arena *arena,
              GError **error)
{
    LIST_EACH (hash, hashes) {
        const char *path = lfs_path(*hash, arena);
        g_auto(Descriptor) fd =
            folder_has(to, path) ? -1 : file_open_below(from, arena_printf(arena, "%s/%s", subfolder, path));
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && !lfs_add(to, *hash, fd, status.st_size, arena, error))
            return false;
    }
    return true;
}

#include "worker-shim/code/fingerprint.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"

#define INDEX_FILE ".git/index"

/* HEAD's log grows whenever the branch moves. In a repository with a reftable, its list changes instead. */
static const char *const GIT_STATE_FILES[] = {INDEX_FILE, ".git/HEAD", ".git/logs/HEAD",
                                              ".git/reftable/tables.list", ".git/info/exclude"};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

enum {
    /* A tracked file takes about three times as much of the index. */
    INDEX_BYTES_PER_ENTRY = 32,
    SPARE_ENTRIES = 1000,
    MAX_DEPTH = 64,
};

typedef struct {
    GChecksum *hash;
    int64_t entries_left; /* git skips ignored folders such as node_modules, and is then the faster way */
} Walk;

static void hash_status(GChecksum *hash, const struct stat *status)
{
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size, status->st_ctim.tv_sec,
                             status->st_ctim.tv_nsec};
    g_checksum_update(hash, (const guchar *)facts, sizeof facts);
}

static int64_t finish_hash(GChecksum *hash)
{
    int64_t digest[2];
    g_checksum_get_digest(hash, (guint8 *)digest, &(gsize){sizeof digest});
    return digest[0] & G_MAXINT64;
}

static bool hash_folder(Walk *walk, int parent, const char *name, int depth)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd >= 0 ? fdopendir(fd) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        if (g_str_equal(entry->d_name, "..") || (!depth && g_str_equal(entry->d_name, ".git")))
            continue;
        if (--walk->entries_left < 0 || fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            return false;
        hash_status(walk->hash, &status);
        if (S_ISDIR(status.st_mode) && !g_str_equal(entry->d_name, ".") &&
            (depth == MAX_DEPTH || !hash_folder(walk, fd, entry->d_name, depth + 1)))
            return false;
    }
    return folder != NULL;
}

/* A file system that keeps only whole seconds could hide a change. */
static bool read_status(const char *worktree, const char *path, struct stat *status)
{
    g_auto(Descriptor) file = file_open_below(worktree, path);
    return file >= 0 && fstat(file, status) == 0 && status->st_ctim.tv_nsec != 0;
}

int64_t fingerprint_files(const char *worktree)
{
    struct stat index;
    if (!read_status(worktree, INDEX_FILE, &index))
        return 0;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    Walk walk = {hash, index.st_size / INDEX_BYTES_PER_ENTRY + SPARE_ENTRIES};
    return hash_folder(&walk, AT_FDCWD, worktree, 0) ? finish_hash(hash) : 0;
}

int64_t fingerprint_add_git_state(int64_t files, const char *worktree)
{
    if (!files)
        return 0;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(hash, (const guchar *)&files, sizeof files);
    for (size_t i = 0; i < G_N_ELEMENTS(GIT_STATE_FILES); i++) {
        struct stat status;
        if (read_status(worktree, GIT_STATE_FILES[i], &status))
            hash_status(hash, &status);
    }
    return finish_hash(hash);
}

bool fingerprint_matches(int64_t fingerprint, const char *worktree)
{
    return fingerprint && fingerprint == fingerprint_add_git_state(fingerprint_files(worktree), worktree);
}

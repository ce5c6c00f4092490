/* Git LFS files, which are stored beside a repository's objects and named by their SHA-256. */
#pragma once

#include "git/git.h"

/*
 * Returns the folder that holds this repository's LFS files, or NULL on failure. A worktree finds its
 * mirror's folder by itself.
 */
const char *lfs_store(const Git *git, GError **error);
/*
 * Appends the hashes of the LFS files in a commit's history after `known`. If `known` is empty, only the
 * commit's own tree is searched.
 */
bool lfs_list(const Git *git, const char *commit, TextList known, TextList *hashes, GError **error);

/* The file's path, relative to the store. */
const char *lfs_path(const char *hash, Arena *arena);
/* Stores this many bytes of the open file, if they have that hash. */
bool lfs_add(const char *store, const char *hash, int fd, off_t size, Arena *arena, GError **error);
/*
 * Copies the files that the store `to` lacks from `subfolder` of the folder `from`. Files that are missing
 * there are skipped.
 */
bool lfs_copy(const char *from, const char *subfolder, const char *to, TextList hashes, Arena *arena,
              GError **error);

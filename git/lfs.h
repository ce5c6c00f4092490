/* The files of Git LFS, which lie beside a repository's objects, named by their SHA-256. */
#pragma once

#include "git/git.h"

/* The folder of this repository's files. A worktree finds its mirror's by itself. NULL on failure. */
const char *lfs_store(const Git *git, GError **error);
/* Adds the files that a commit's history names beyond `known`; with no `known`, those of its tree. */
bool lfs_list(const Git *git, const char *commit, TextList known, TextList *hashes, GError **error);

/* Where a store has the file, from the store's top. */
const char *lfs_path(const char *hash, Arena *arena);
/* Stores this many bytes of the open file, if they have that hash. */
bool lfs_add(const char *store, const char *hash, int fd, off_t size, Arena *arena, GError **error);
/* Copies those of the files that `to` lacks, and that are in the folder `below` of `from`. */
bool lfs_copy(const char *from, const char *below, const char *to, TextList hashes, Arena *arena,
              GError **error);

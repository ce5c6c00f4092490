/* What a worktree needs besides commits: the repository's refs, its submodules and its files in Git LFS. */
#pragma once

#include "git/git.h"
#include "schemas/types.h"

/*
 * Copies the submodules and LFS files of a user's commit into the mirror, skipping any that the user lacks.
 */
bool extras_import(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error);
/* Lists the user's branches, tags and remote-tracking branches. */
bool extras_list_refs(const Git *user, bool with_saved_work, Extras *extras, GError **error);
/* The objects that these lines of Extras.refs name, after `first` unless that is NULL. */
TextList extras_objects(const char *first, TextList refs, Arena *arena);
/* Creates the refs in a new worktree, except those whose names would collide with its own branch. */
bool extras_make_refs(const Git *worktree, const Extras *extras, const char *branch, GError **error);

/* Where a mirror keeps the files of Git LFS. */
const char *extras_lfs_store(const Git *mirror);

/*
 * Writes extras as one file, to send to a host whose mirror has the base and what `earlier` lists. The file
 * holds their list as a line of JSON, then each LFS file and two git packs, each after a line with its size.
 */
bool extras_write(const Git *mirror, const char *path, const Extras *extras, const char *base,
                  const Extras *earlier, GError **error);
/*
 * Imports such a file. Set `is_untrusted` if it came with an agent's work: only its LFS files are then
 * imported.
 */
bool extras_read(const Git *mirror, const char *path, bool is_untrusted, Extras *extras, GError **error);

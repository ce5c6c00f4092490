/* What a worktree needs besides commits: the repository's refs, its submodules and its files in Git LFS. */
#pragma once

#include "git/git.h"
#include "schemas/types.h"

/* Copies what a commit of the user's needs into the mirror. What the user's clone lacks is passed over. */
bool extras_import(const Git *mirror, const Git *user, const char *commit, Extras *extras, GError **error);
/* The same for the repository's refs. The mirror has the base, and what `earlier` lists. */
bool extras_import_refs(const Git *mirror, const Git *user, const char *base, const Extras *earlier,
                        Extras *extras, GError **error);
/* Gives a new worktree the refs, but for those that are in the way of its own branch. */
bool extras_make_refs(const Git *worktree, const Extras *extras, const char *branch, GError **error);

/* Where a mirror keeps the files of Git LFS. */
const char *extras_lfs_store(const Git *mirror);

/*
 * Writes extras as one file, to send to a host whose mirror has the base and what `earlier` lists. The file
 * holds their list as a line of JSON, then each LFS file and two git packs, each after a line with its size.
 */
bool extras_write(const Git *mirror, const char *path, const Extras *extras, const char *base,
                  const Extras *earlier, GError **error);
/* An archive that an agent's work came with is `checked`, and may hold only files of Git LFS. */
bool extras_read(const Git *mirror, const char *path, bool checked, Extras *extras, GError **error);

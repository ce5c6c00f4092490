/*
 * A mirror is a host's bare copy of a repository. No agent can write it, so git is safe to run there. A
 * commit counts as present once it has a ref, and it gets one only when all its objects are there.
 */
#pragma once

#include "git/git.h"

/*
 * Creates the mirror if it is missing. `sample_commit` is any commit's name, whose length tells SHA-1 from
 * SHA-256.
 */
bool mirror_open(const char *path, const char *sample_commit, TextList shallow, Git *mirror, Arena *arena,
                 GError **error);
bool mirror_has(const Git *mirror, const char *commit);
/* Gives the commit a ref. Fails if any of its objects are missing. */
bool mirror_add_ref(const Git *mirror, const char *commit, GError **error);

/* Returns an unlinked temporary file for git's input or output, or -1 on failure. */
int mirror_scratch_file(const Git *mirror, GError **error);
/*
 * Imports a pack from the file's current offset. `strict` refuses malformed objects; it is optional because
 * old histories contain some.
 */
bool mirror_import_pack(const Git *mirror, int fd, const char *commit, bool strict, GError **error);
/* Copies a commit from a repository to the mirror, or back. The mirror already has the commits in `known`. */
bool mirror_copy(const Git *mirror, const Git *from, const Git *to, const char *commit, TextList known,
                 GError **error);
/*
 * Copies what is reachable from `tips`, and nothing else, from another repository's folder of objects. The
 * first tip gets a ref.
 */
bool mirror_copy_history(const Git *mirror, const char *objects, TextList tips, TextList known,
                         GError **error);

/*
 * Appends a pack of the objects that are reachable from `tips` and not from `known`, unless there are none.
 */
bool pack_write(const Git *mirror, const Git *from, TextList tips, TextList known, bool with_history, int fd,
                GError **error);
/* Imports a pack from the file's current offset, without adding a ref. */
bool pack_import(const Git *git, int fd, bool strict, GError **error);

/* Whether the commit is missing from the history of `known`. */
bool bundle_is_needed(const Git *mirror, const char *commit, TextList known);
bool bundle_write(const Git *mirror, const char *path, const char *commit, TextList known, GError **error);
bool bundle_import(const Git *mirror, const char *path, const char *commit, bool strict, GError **error);

/*
 * Creates a repository that borrows the mirror's objects, with nothing checked out. `path` must be empty or
 * missing.
 */
bool mirror_clone(const Git *mirror, const char *path, const char *sample_commit, GError **error);

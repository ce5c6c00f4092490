/*
 * A host's bare copy of a repository. No agent can write it, so git is safe to run there. It has a commit
 * once that has a ref, which it gets only when all that it needs is there too.
 */
#pragma once

#include "git/git.h"

/* Makes it if need be. `sample` is any commit's name, which tells the hash. */
bool mirror_open(const char *path, const char *sample, TextList shallow, Git *mirror, Arena *arena,
                 GError **error);
bool mirror_has(const Git *mirror, const char *commit);
/* For a commit whose objects are there. */
bool mirror_add_ref(const Git *mirror, const char *commit, GError **error);

/* A file for git's input or output that has no name. -1 on failure. */
int mirror_scratch_file(const Git *mirror, GError **error);
/* Takes in a pack, from the file's offset on. `checked` refuses malformed objects, which old histories have.
 */
bool mirror_import_pack(const Git *mirror, int fd, const char *commit, bool checked, GError **error);
/* Copies a commit from one repository to the mirror, or back. The mirror has those in `known`. */
bool mirror_copy(const Git *mirror, const Git *from, const Git *to, const char *commit, TextList known,
                 GError **error);

/* Appends a pack of the objects that `tips` lead to and `known` do not, unless there are none. */
bool pack_write(const Git *mirror, const Git *from, TextList tips, TextList known, bool with_history, int fd,
                GError **error);
/* From the file's offset on. No ref names its objects. */
bool pack_import(const Git *git, int fd, bool checked, GError **error);

/* Whether the commit has anything that those in `known` lack. */
bool bundle_is_needed(const Git *mirror, const char *commit, TextList known);
bool bundle_write(const Git *mirror, const char *path, const char *commit, TextList known, GError **error);
bool bundle_import(const Git *mirror, const char *path, const char *commit, bool checked, GError **error);

/*
 * Makes a repository in an empty or missing folder that borrows the mirror's objects, with nothing checked
 * out.
 */
bool mirror_clone(const Git *mirror, const char *path, const char *sample, GError **error);

/* Tells, without git and so without a sandbox, whether anything in a worktree has changed. */
#pragma once

#include <stdint.h>

/*
 * A hash of the inode, size and change time of everything outside .git. It follows no link and reads no file.
 * It is 0, which matches nothing, if the times cannot be trusted or most of the files are untracked.
 */
int64_t fingerprint_files(const char *worktree);
/* Adds git's index to that hash, as `git add --force` changes no other file. */
int64_t fingerprint_add_index(int64_t files, const char *worktree);

/* Tells, without git and so without a sandbox, whether anything in a worktree has changed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * A hash of the inode, size and change time of everything outside .git. It follows no link and reads no file.
 * It is 0, which matches nothing, if the times cannot be trusted or most of the files are untracked.
 */
int64_t fingerprint_files(const char *worktree);
/* Completes that hash with the files in .git that commands such as `git add` and `git reset --soft` change.
 */
int64_t fingerprint_add_git_state(int64_t files, const char *worktree);
/* Whether the worktree still has this completed hash. */
bool fingerprint_matches(int64_t fingerprint, const char *worktree);

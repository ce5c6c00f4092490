/* Making commits in a mirror, with no files checked out: merges, and tidied copies of an agent's commits. */
#pragma once

#include "git/git.h"

typedef struct {
    const char *name, *email;
    const char *trailer; /* the last line of each message, or NULL */
} Signature;

typedef struct {
    const char *commit;  /* with conflict markers in it, if there are conflicts */
    TextList parents;    /* those of the commits that no other contains */
    TextList conflicted; /* files */
} Merged;

/* Of these commits, in their order, those that no other contains. */
bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error);
/* The same commits in the same order give the same commit, on any host. */
bool history_merge(const Git *mirror, const Signature *by, TextList commits, Merged *merged, GError **error);
/* Of a tree, or of another commit's. It moves no ref, so it suits any repository. NULL on failure. */
const char *history_commit(const Git *git, const Signature *by, const char *tree, TextList parents,
                           const char *message, GError **error);
/* One commit with the files of `tip`, on top of these parents. NULL on failure. */
const char *history_squash(const Git *mirror, const Signature *by, const char *tip, TextList parents,
                           const char *message, GError **error);
/* A copy of the commits after `start` in which each ends with the trailer. Returns its tip, or NULL. */
const char *history_sign(const Git *mirror, const Signature *by, const char *start, const char *tip,
                         GError **error);

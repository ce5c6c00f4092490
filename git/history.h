/* Makes commits without a checkout: new ones, and tidied or signed copies of the commits of an agent. */
#pragma once

#include "git/git.h"

typedef struct {
    const char *name, *email;
    const char *trailer; /* the last line of each message, or NULL */
    const char *date;    /* NULL for now */
} CommitAuthor;

/* Keeps, in their order, those commits that are not an ancestor of another one. */
bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error);
/* Reads a commit's author and message. */
bool history_read(const Git *git, const char *name, CommitAuthor *by, const char **message, GError **error);
/*
 * Commits a tree, or another commit's tree. It moves no ref, so it is safe in any repository. NULL on
 * failure.
 */
const char *history_commit(const Git *git, const CommitAuthor *by, const char *tree, TextList parents,
                           const char *message, GError **error);
/* Makes one commit with the files of `tip`, on top of these parents. NULL on failure. */
const char *history_squash(const Git *mirror, const CommitAuthor *by, const char *tip, TextList parents,
                           const char *message, GError **error);
/* Copies the commits after `start`, adding the trailer to each message. Returns the copy's tip, or NULL. */
const char *history_add_trailer(const Git *mirror, const CommitAuthor *by, const char *start, const char *tip,
                                GError **error);
/*
 * Copies the commits that `excluded` do not contain, signed by the user's git. Returns the copy's tip, or
 * NULL.
 */
const char *history_sign(const Git *user, const char *tip, TextList excluded, GError **error);

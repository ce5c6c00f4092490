/* Makes commits without a checkout: new ones, and tidied or signed copies of an agent's commits. */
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
bool history_read(const Git *git, const char *name, CommitAuthor *author, const char **message,
                  GError **error);
/*
 * Commits a tree, or another commit's tree. It moves no ref, so it is safe in any repository. Returns NULL on
 * failure.
 */
const char *history_commit(const Git *git, const CommitAuthor *author, const char *tree, TextList parents,
                           const char *message, GError **error);
/* Makes one commit with the files of `tip`, on top of these parents. Returns NULL on failure. */
const char *history_squash(const Git *mirror, const CommitAuthor *author, const char *tip, TextList parents,
                           const char *message, GError **error);
/* Copies the commits after `start`, adding the trailer to each message. Returns the copy's tip, or NULL. */
const char *history_add_trailer(const Git *mirror, const CommitAuthor *author, const char *start,
                                const char *tip, GError **error);
/*
 * Copies the commits that `excluded` do not contain, signed by the user's git. Returns the copy's tip, or
 * NULL.
 */
const char *history_sign(const Git *user_repository, const char *tip, TextList excluded, GError **error);

/* Making commits with no files checked out: new ones, and tidied or signed copies of an agent's. */
#pragma once

#include "git/git.h"

typedef struct {
    const char *name, *email;
    const char *trailer; /* the last line of each message, or NULL */
    const char *date;    /* NULL for now */
} Signature;

/* Of these commits, in their order, those that no other contains. */
bool history_tips(const Git *git, TextList commits, TextList *tips, GError **error);
/* A commit's author and message. */
bool history_read(const Git *git, const char *name, Signature *by, const char **message, GError **error);
/* Of a tree, or of another commit's. It moves no ref, so it suits any repository. NULL on failure. */
const char *history_commit(const Git *git, const Signature *by, const char *tree, TextList parents,
                           const char *message, GError **error);
/* One commit with the files of `tip`, on top of these parents. NULL on failure. */
const char *history_squash(const Git *mirror, const Signature *by, const char *tip, TextList parents,
                           const char *message, GError **error);
/* A copy of the commits after `start` in which each ends with the trailer. Returns its tip, or NULL. */
const char *history_add_trailer(const Git *mirror, const Signature *by, const char *start, const char *tip,
                                GError **error);
/* A copy that the user's git has signed, of what `excluded` do not lead to. Returns its tip, or NULL. */
const char *history_sign(const Git *user, const char *tip, TextList excluded, GError **error);

/* Describes a team's change as a whole, and makes one commit of it in the user's repository. */
#pragma once

#include "lead/compose/project/project.h"
#include "lead/core/lead.h"

typedef struct {
    const char *title; /* one line */
    TextList messages; /* of the change's commits, oldest first, without merges, trailers or repeats */
} ChangeSummary;

/* Describes the commits that `tip` has and `others` lack. The title is the goal's, if it makes a good one. */
ChangeSummary change_summarise(const Project *project, const char *goal, const char *tip, TextList others);

typedef struct {
    const char *tip;     /* the new commit has exactly this commit's files */
    const char *parent;  /* the new commit's only parent */
    const char *message; /* NULL for a summary of the commits after `parent` */
    const char *goal;    /* for that summary; may be NULL */
    const char *footer;  /* paragraphs to put after the message; may be NULL */
    bool may_be_unsigned;
} Squash;

/*
 * If the user signs commits, this signs copies of the commits that `tip` has and `others` lack, and returns
 * the new tip. It returns `tip` itself if the user does not sign, or if signing fails and `may_be_unsigned`
 * is set. Returns NULL on failure.
 */
const char *sign_as_user(const Project *project, const char *tip, TextList others, bool may_be_unsigned,
                         GError **error);

/*
 * Makes the commit as the user, with the team's trailer, and signs it if the user signs commits. It moves no
 * branch. Returns `parent` if the files are the same already, and NULL on failure.
 */
const char *squash_commit(const Project *project, const Squash *squash, GError **error);

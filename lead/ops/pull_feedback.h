/* Turns a pull request's comments and failed checks into the team's comments, each only once. */
#pragma once

#include "lead/ops/pull_request.h"

enum {
    MAX_FIXES = 2, /* of one failure, before the user is asked */
};

typedef struct {
    NewCommentList fresh; /* what the team has not been given */
    TextList exhausted;   /* the failed checks that have had all their fixes, and are not in `fresh` */
    bool has_recovered;   /* every check that had a fix passes now */
} PullFeedback;

/* Lists the team's comments that came from its request. */
bool pull_feedback_known(const TeamPull *it, CommentList *known, GError **error);
/* Returns the key of a comment of the team that belongs to its request. */
const char *pull_feedback_key(const TeamPull *it, const char *id);
/*
 * Asks the forge. Checks are left out unless `with_checks` is set. `seen` is a set of texts to g_free, which
 * lasts between calls, and saves requests and repeated notes.
 */
bool pull_feedback_read(const TeamPull *it, CommentList known, bool with_checks, GHashTable *seen,
                        PullFeedback *feedback, GError **error);

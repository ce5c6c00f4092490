/* Turns a pull request's comments and failed checks into the team's comments, each only once. */
#pragma once

#include "lead/ops/pull_request.h"

enum {
    MAX_FIXES = 2, /* attempts to fix one failure before the user is asked */
};

typedef struct {
    NewCommentList fresh; /* what the team has not been given */
    TextList exhausted;   /* the failed checks that have had all their fixes, and are not in `fresh` */
    bool has_recovered;   /* every check that had a fix passes now */
} PullFeedback;

/* Lists the team's comments that came from its pull request. */
bool pull_feedback_known(const TeamPull *team_pull, CommentList *known, GError **error);
/* Returns the key under which the team stores the pull request's comment or check `id`. */
const char *pull_feedback_key(const TeamPull *team_pull, const char *id);
/*
 * Reads the new feedback from the forge. Checks are left out unless `with_checks` is set. `seen` is a set
 * that owns its strings. The caller keeps it between calls, to avoid repeated requests and notes.
 */
bool pull_feedback_read(const TeamPull *team_pull, CommentList known, bool with_checks, GHashTable *seen,
                        PullFeedback *feedback, GError **error);

/* Reads a pull request's comments and checks, whose text is untrusted. Call forge_log_in first. */
#pragma once

#include "lead/forge/forge.h"

typedef struct {
    const char *id; /* unique within the request */
    const char *author, *text;
    CodePlace place; /* has no file for a general comment or a review's own text */
} PullComment;

typedef LIST_OF(PullComment) PullCommentList;

/*
 * Lists everyone's general comments, reviews and comments on lines. It leaves out squadbus's own comments,
 * and reviews that are not submitted or were dismissed.
 */
bool pull_comments(const Forge *forge, int64_t number, PullCommentList *comments, GError **error);

/* The order is from the best result to the worst, and states are compared by it. */
typedef enum {
    CHECK_PASSED,
    CHECK_UNDECIDED, /* it has not ended, or was cancelled or skipped */
    CHECK_FAILED,
} CheckState;

typedef struct {
    const char *name, *summary, *url;
    CheckState state;
    int64_t run;         /* the id of a check run on GitHub; 0 for a commit status */
    bool is_actions_job; /* that run is a job of GitHub Actions, with the same id */
} PullCheck;

typedef LIST_OF(PullCheck) PullCheckList;

/* Lists each check's latest result. `sees_all` is false if the token cannot read GitHub's check runs. */
bool pull_checks(const Forge *forge, const char *commit, PullCheckList *checks, bool *sees_all,
                 GError **error);
/*
 * Describes a failed check, with the end of its log if that is available. If the log is only temporarily
 * unreachable and `error` is not NULL, the function fails, so that the caller can try again.
 */
const char *pull_check_report(const Forge *forge, const char *commit, const PullCheck *check, GError **error);

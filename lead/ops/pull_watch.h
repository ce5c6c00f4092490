/*
 * Follows a team's pull request until it is merged or closed. Each step looks at the broker, the forge and
 * git, and does the one thing that is due. All state is in those three, so the process may be killed at any
 * moment.
 */
#pragma once

#include "lead/ops/pull_request.h"

/* What the team has done in one round. */
typedef struct {
    const char *commit;   /* the branch's new tip */
    const char *merged;   /* the branch whose conflict was resolved, or NULL */
    CommentList comments; /* each with the result of its task */
} PullReply;

/* Returns the comment's place and first line, as one line. */
const char *comment_headline(const NewComment *comment, Arena *arena);

typedef struct {
    PullRequestOptions request; /* its `wait` applies to the whole watch */
    /* Returns Markdown. The caller passes pull_reply_write, as operations may not use lead/render. */
    const char *(*write_reply)(Lead *lead, const PullReply *reply, GError **error);
} PullWatchOptions;

/*
 * Opens the request if the team has never had one. It fails with ERROR_BLOCKED if the user must answer and
 * `wait.until.or_blocked` is set, and with ERROR_TIMEOUT after `wait.timeout`.
 */
bool lead_watch_pull_request(Lead *lead, const PullWatchOptions *options, PullEnd *end, GError **error);

/* Pull requests on a forge. Every function needs forge_log_in first. */
#pragma once

#include "lead/forge/forge.h"

/* A text that the forge does not give is empty. */
typedef struct {
    int64_t number, id;
    const char *url, *title, *body;
    const char *branch, *commit; /* the branch with the work, and its tip */
    const char *base;            /* the branch that the request targets, or was merged into */
    const char *base_commit;     /* a commit of that branch from before the merge */
    bool is_open, is_merged, is_draft;
    bool is_mergeable; /* false for a conflict, but also while the forge has yet to find out */
} Pull;

bool pull_get(const Forge *forge, int64_t number, Pull *pull, GError **error);
/* Finds the open request of a branch of the same repository. `pull->number` is 0 if there is none. */
bool pull_find_open(const Forge *forge, const char *branch, Pull *pull, GError **error);
/* Opens a request for a branch that has been pushed. */
bool pull_create(const Forge *forge, const PullRequest *request, bool is_draft, Pull *pull, GError **error);

/* A field that is NULL or false leaves that part of the pull request unchanged. */
typedef struct {
    const char *title, *body, *base;
    bool is_draft; /* ignored on GitHub, whose REST API cannot make an open request a draft */
} PullEdit;

bool pull_edit(const Forge *forge, PullEdit edit, Pull *pull, GError **error);
/* Whether the body is still what pull_create or pull_edit wrote. */
bool pull_body_is_ours(const Pull *pull);

/* Pushes a commit to a branch of the remote, without force. */
bool pull_push(const Forge *forge, const char *commit, const char *branch, GError **error);
/* Fetches the tip of a remote branch, and changes no ref. `commit` is NULL if the branch does not exist. */
bool pull_fetch_branch(const Forge *forge, const char *branch, const char **commit, GError **error);
